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
    der::{
        Decode, Encode,
        oid::db::{rfc5280, rfc5912},
    },
    ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName, name::GeneralName},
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
        let verifier = self.verifier()?;
        let name = match ServerName::try_from(host.to_owned()) {
            Ok(name) => name,
            Err(_) if verifier.checks_name => return Err(refusal("no certificate can have the host's name")),
            Err(_) => socket.peer_addr()?.ip().into(),
        };
        let versions: &[_] = if self.needs_version_1_3 { &[&TLS13] } else { &[&TLS13, &TLS12] };
        let config = ClientConfig::builder_with_provider(Arc::clone(&PROVIDER)).with_protocol_versions(versions);
        let config = config.map_err(refusal)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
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
        let own_roots: Vec<_> = match self.trust {
            Trust::System => Vec::new(),
            _ => roots.iter().filter_map(|root| parse(root).ok()).collect(),
        };
        // webpki lets any root sign, also a server's own certificate that is there only to be recognised.
        roots.retain(|root| matches!(self.trust, Trust::System) || parse(root).is_ok_and(|root| may_sign(&root)));
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots);
        let revocations = self.revocations.as_deref().map(read_pem).transpose()?.unwrap_or_default();
        let (has_revocations, has_authorities) = (!revocations.is_empty(), !store.is_empty());
        let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(store), Arc::clone(&PROVIDER));
        let chains = has_authorities.then(|| chains.with_crls(revocations).enforce_revocation_expiration().build());
        let chains = chains.transpose().map_err(refusal)?;
        Ok(Verifier { checks_issuer: true, checks_name, chains, own_roots, has_revocations })
    }

    /// The authorities and revocation lists in its files, as PEM, without any key that is beside them.
    pub(super) fn public_files(&self) -> io::Result<String> {
        let mut text = String::new();
        for file in self.files() {
            let content = std::fs::read_to_string(file)?;
            let blocks =
                content.split("-----BEGIN ").filter(|it| it.starts_with("CERTIFICATE-") || it.starts_with("X509 CRL-"));
            text.extend(blocks.map(|block| format!("-----BEGIN {}\n", block.trim_end())));
        }
        Ok(text)
    }

    /// Those by which servers are verified.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let (roots, revocations) = match &self.trust {
            Trust::Anyone => (None, None),
            Trust::System => (None, self.revocations.as_ref()),
            Trust::File { roots, .. } => (Some(roots), self.revocations.as_ref()),
        };
        roots.into_iter().chain(revocations)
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
    checks_issuer: bool,
    checks_name: bool,
    /// `None` if no authority is trusted.
    chains: Option<Arc<WebPkiServerVerifier>>,
    /// Those of the user's file.
    own_roots: Vec<Certificate>,
    /// Only `chains` heeds them.
    has_revocations: bool,
}

impl Verifier {
    /// Whether it signs itself and is among the user's roots, or is of version 1 and signed by one. webpki takes neither.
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
                && may_sign(root)
                && !constrains_names(root)
                && body.to_der().is_ok_and(|body| verify(root, algorithms, &body, signature.raw_bytes()).is_ok())
        };
        let purposes = body.get_extension::<ExtendedKeyUsage>();
        let may_serve = purposes.is_ok_and(|it| it.is_none_or(|(_, it)| it.0.contains(&rfc5280::ID_KP_SERVER_AUTH)));
        let is_itself = |root: &Certificate| root == certificate && body.issuer() == body.subject();
        let mut roots = self.own_roots.iter().filter(|root| is_current(root));
        !self.has_revocations
            && may_serve
            && is_current(certificate)
            && roots.any(|root| is_itself(root) || has_signed(root))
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
        if !self.checks_issuer {
            return Ok(ServerCertVerified::assertion());
        }
        let certificate = parse(der)?;
        if !self.is_trusted_directly(&certificate, now) {
            let chains = self.chains.as_ref().ok_or(CertificateError::UnknownIssuer)?;
            // It checks the name last.
            match chains.verify_server_cert(der, intermediates, name, ocsp_response, now) {
                Ok(_) | Err(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {}
                Err(error) => return Err(error),
            }
        }
        // webpki applies an authority's constraints only to alternative names.
        let is_constrained = self.own_roots.iter().any(constrains_names)
            || intermediates.iter().any(|it| parse(it).ok().is_none_or(|it| constrains_names(&it)));
        if self.checks_name && (is_constrained || !has_only_common_name(&certificate, name)) {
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

/// Whether the certificate has no alternative name of this host's kind, and its common name is the host's.
fn has_only_common_name(certificate: &Certificate, host: &ServerName<'_>) -> bool {
    let (body, is_address, host) =
        (certificate.tbs_certificate(), matches!(host, ServerName::IpAddress(_)), host.to_str());
    let wildcard = host.split_once('.').filter(|_| !is_address).map(|(_, rest)| format!("*.{rest}"));
    let is_host = |name: &str| [&*host].into_iter().chain(wildcard.as_deref()).any(|it| it.eq_ignore_ascii_case(name));
    let is_of_kind = |name: &GeneralName| {
        matches!((name, is_address), (GeneralName::DnsName(_), false) | (GeneralName::IpAddress(_), true))
    };
    body.get_extension::<SubjectAltName>().is_ok_and(|names| names.is_none_or(|(_, it)| !it.0.iter().any(is_of_kind)))
        && body.subject().common_name().ok().flatten().is_some_and(|name| is_host(&name.value()))
}

fn may_sign(root: &Certificate) -> bool {
    let body = root.tbs_certificate();
    let is_authority = matches!(body.get_extension::<BasicConstraints>(), Ok(Some((_, it))) if it.ca);
    (is_authority || body.version() == Version::V1 && body.issuer() == body.subject())
        && body.get_extension::<KeyUsage>().is_ok_and(|usage| usage.is_none_or(|(_, it)| it.key_cert_sign()))
}

fn constrains_names(authority: &Certificate) -> bool {
    !matches!(authority.tbs_certificate().get_extension::<NameConstraints>(), Ok(None))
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
