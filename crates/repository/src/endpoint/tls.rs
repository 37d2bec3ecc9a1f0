//! TLS by libpq's rules.
//!
//! sqlx's own would trust the system's authorities beside `sslrootcert`, and fails on the certificates that
//! PostgreSQL's manual has people make: those of X.509 version 1, those that sign themselves, and those with only a
//! common name.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{CryptoProvider, ring, verify_tls13_signature_with_raw_key},
    pki_types::{
        CertificateDer, PrivateKeyDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
        pem::PemObject,
    },
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};
use sha2::{Digest, Sha256, Sha384, Sha512};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};
use x509_cert::{
    certificate::{CertificateInner, Raw, Version},
    der::{Decode, Encode, oid::db::rfc5912},
    ext::pkix::{NameConstraints, SubjectAltName},
};

type Certificate = CertificateInner<Raw>;

#[allow(deprecated, reason = "ring is the workspace's one crypto provider")]
static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(ring::default_provider()));
static SYSTEM_ROOTS: LazyLock<Vec<CertificateDer>> = LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

/// Whose word a server's certificate needs.
#[derive(Clone, Debug)]
pub(super) enum Trust {
    Anyone,
    System,
    File { roots: PathBuf, checks_name: bool },
}

/// Its files are read for each connection, as they may be renewed during a job.
#[derive(Clone, Debug)]
pub(super) struct Tls {
    pub trust: Trust,
    pub revocations: Option<PathBuf>,
    /// The client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
    pub needs_version_1_3: bool,
}

impl Tls {
    pub(super) async fn handshake(&self, socket: TcpStream, host: &str) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(host.to_owned()).unwrap_or(socket.peer_addr()?.ip().into());
        let versions: &[_] = if self.needs_version_1_3 { &[&TLS13] } else { &[&TLS13, &TLS12] };
        let config = ClientConfig::builder_with_provider(Arc::clone(&PROVIDER)).with_protocol_versions(versions);
        let config = config.map_err(refusal)?.dangerous().with_custom_certificate_verifier(Arc::new(self.verifier()?));
        let config = match &self.identity {
            Some((certificate, key)) => {
                let key = read_pem::<PrivateKeyDer>(key)?.swap_remove(0);
                let key = PROVIDER.key_provider.load_private_key(key).map_err(refusal)?;
                let identity = SingleCertAndKey::from(CertifiedKey::new(read_pem(certificate)?, key));
                config.with_client_cert_resolver(Arc::new(identity))
            }
            None => config.with_no_client_auth(),
        };
        TlsConnector::from(Arc::new(config)).connect(name, socket).await.map_err(|error| {
            let advice = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                    ": give its authority's certificate in `sslrootcert`"
                }
                Some(_) => "",
                None => return error,
            };
            refusal(format!("TLS failed: {error}{advice}"))
        })
    }

    fn verifier(&self) -> io::Result<Verifier> {
        let (mut roots, checks_name) = match &self.trust {
            Trust::Anyone => return Ok(Verifier::default()),
            Trust::System => (SYSTEM_ROOTS.clone(), true),
            Trust::File { roots, checks_name } => (read_pem(roots)?, *checks_name),
        };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let revocations = self.revocations.as_deref().map(read_pem).transpose()?.unwrap_or_default();
        if !revocations.is_empty() || matches!(self.trust, Trust::System) {
            roots.clear();
        }
        let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(store), Arc::clone(&PROVIDER));
        let chains = chains.with_crls(revocations).enforce_revocation_expiration().build().map_err(refusal)?;
        Ok(Verifier { chains: Some(chains), own_roots: roots, checks_name })
    }
}

/// An error that another try would not cure.
pub(super) fn refusal(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

/// At least one item.
fn read_pem<T: PemObject>(path: &Path) -> io::Result<Vec<T>> {
    let items = T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let items = items.map_err(|error| refusal(format!("cannot read {}: {error}", path.display())))?;
    let is_empty = || refusal(format!("{} is not in PEM form, or has a passphrase", path.display()));
    Some(items).filter(|items| !items.is_empty()).ok_or_else(is_empty)
}

/// The `tls-server-end-point` of RFC 5929, for the kinds of signature that say which hash it takes.
pub(super) fn channel_binding(stream: &TlsStream<TcpStream>) -> Option<Vec<u8>> {
    let certificate = stream.get_ref().1.peer_certificates()?.first()?;
    Some(match parse(certificate).ok()?.signature_algorithm().oid {
        rfc5912::SHA_1_WITH_RSA_ENCRYPTION | rfc5912::SHA_256_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_256 => {
            Sha256::digest(certificate).to_vec()
        }
        rfc5912::SHA_384_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_384 => Sha384::digest(certificate).to_vec(),
        rfc5912::SHA_512_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_512 => Sha512::digest(certificate).to_vec(),
        _ => return None,
    })
}

#[derive(Debug, Default)]
struct Verifier {
    /// `None` if any certificate will do.
    chains: Option<Arc<WebPkiServerVerifier>>,
    /// The user's, unless there are revocation lists, which only `chains` heeds.
    own_roots: Vec<CertificateDer<'static>>,
    checks_name: bool,
}

impl Verifier {
    /// Whether it is one of the user's roots, or is of version 1 and signed by one. webpki takes neither.
    fn is_trusted_directly(&self, certificate: &Certificate, now: UnixTime) -> bool {
        let is_current = |it: &Certificate| {
            let validity = it.tbs_certificate().validity();
            let [from, to] = [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
            (from..=to).contains(&now.as_secs())
        };
        let body = certificate.tbs_certificate();
        let has_signed = |root: &Certificate| {
            let (algorithms, signature) = (PROVIDER.signature_verification_algorithms.all, certificate.signature());
            body.version() == Version::V1
                && body.issuer() == root.tbs_certificate().subject()
                && matches!(root.tbs_certificate().get_extension::<NameConstraints>(), Ok(None))
                && body.to_der().is_ok_and(|body| verify(root, algorithms, &body, signature.raw_bytes()).is_ok())
        };
        let mut roots = self.own_roots.iter().filter_map(|root| parse(root).ok()).filter(is_current);
        is_current(certificate) && roots.any(|root| root == *certificate || has_signed(&root))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(chains) = &self.chains else { return Ok(ServerCertVerified::assertion()) };
        let certificate = parse(der)?;
        if !self.is_trusted_directly(&certificate, now) {
            // It checks the name last.
            match chains.verify_server_cert(der, intermediates, name, ocsp_response, now) {
                Ok(_) | Err(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {}
                Err(error) => return Err(error),
            }
        }
        if self.checks_name && !has_only_common_name(&certificate, &name.to_str()) {
            let parsed = ParsedCertificate::try_from(der).map_err(|_| CertificateError::NotValidForName)?;
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let known = PROVIDER.signature_verification_algorithms.mapping.iter().find(|it| it.0 == signed.scheme);
        verify(&parse(der)?, known.map_or(&[], |it| it.1), message, signed.signature())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(&parse(der)?)?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}

/// Whether the certificate has no alternative names, and its common name is this host's.
fn has_only_common_name(certificate: &Certificate, host: &str) -> bool {
    let (body, wildcard) = (certificate.tbs_certificate(), host.split_once('.').map(|(_, rest)| format!("*.{rest}")));
    let is_host = |name: &str| [host].into_iter().chain(wildcard.as_deref()).any(|it| it.eq_ignore_ascii_case(name));
    matches!(body.get_extension::<SubjectAltName>(), Ok(None))
        && body.subject().common_name().ok().flatten().is_some_and(|name| is_host(&name.value()))
}

fn parse(der: &[u8]) -> Result<Certificate, CertificateError> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)
}

fn public_key(certificate: &Certificate) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
    let key = certificate.tbs_certificate().subject_public_key_info().to_der();
    key.map(Into::into).map_err(|_| CertificateError::BadEncoding)
}

fn verify(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> Result<HandshakeSignatureValid, rustls::Error> {
    let key = public_key(signer)?;
    let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
    let is_valid = algorithms.iter().any(|&algorithm| key.verify_signature(algorithm, message, signature).is_ok());
    is_valid.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
}
