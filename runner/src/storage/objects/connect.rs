//! Connects to an object store, with credentials from the environment.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    env,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use object_store::{
    ClientOptions, ObjectStore, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey},
    azure::{AzureConfigKey, MicrosoftAzureBuilder},
    gcp::{GoogleCloudStorageBuilder, GoogleConfigKey},
    list::PaginatedListStore,
};
use tranche_model::{Fault, Reason, Result};

/// Without credentials, the library asks the cloud's metadata service and takes the node's identity. The user must
/// ask for that.
const METADATA_SWITCH: &str = "TRANCHE_CLOUD_METADATA";

pub(super) trait Store: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Store for T {}

/// How often the library repeats a request. The step's own `retry` takes over after that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Retries {
    None = 0,
    Few = 2,
}

/// A builder with our time limits. The three builders have the same methods, but no trait in common.
macro_rules! configured {
    ($builder:ty, $url:expr, $retries:expr) => {{
        // An object is read for as long as the step takes, so only silence is limited.
        let options = ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(30));
        let retry = RetryConfig {
            max_retries: $retries as usize,
            retry_timeout: Duration::from_secs(30),
            ..RetryConfig::default()
        };
        <$builder>::new().with_url($url).with_client_options(options).with_retry(retry)
    }};
}

/// A client is kept, with its connections and its token, since making one reads all root certificates.
pub(super) fn connect(scheme: &str, bucket: &str, retries: Retries) -> Result<Arc<dyn Store>> {
    type Clients = BTreeMap<(String, String, Retries), Arc<dyn Store>>;
    static CLIENTS: Mutex<Clients> = Mutex::new(BTreeMap::new());
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(match clients.entry((scheme.to_owned(), bucket.to_owned(), retries)) {
        Entry::Occupied(known) => Arc::clone(known.get()),
        Entry::Vacant(new) => Arc::clone(new.insert(new_client(scheme, bucket, retries)?)),
    })
}

/// The HTTP client has no default of its own.
pub(crate) fn install_crypto_provider() {
    // It fails if one is installed, which is as good.
    #[allow(deprecated, reason = "the database and Kubernetes clients use ring, and one provider is enough")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn new_client(scheme: &str, bucket: &str, retries: Retries) -> Result<Arc<dyn Store>> {
    install_crypto_provider();
    let url = format!("{scheme}://{bucket}");
    let store: object_store::Result<Arc<dyn Store>> = match scheme {
        "s3" => {
            let builder = variables("AWS_")
                .fold(configured!(AmazonS3Builder, url, retries), |it, (key, value)| it.with_config(key, value));
            require(has_s3_credentials(&builder), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")?;
            builder.build().map(|store| Arc::new(store) as _)
        }
        "gs" => {
            let builder = variables("GOOGLE_")
                .fold(configured!(GoogleCloudStorageBuilder, url, retries), |it, (key, value)| {
                    it.with_config(key, value)
                });
            require(has_google_credentials(&builder), "GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_SERVICE_ACCOUNT_KEY")?;
            builder.build().map(|store| Arc::new(store) as _)
        }
        "az" => {
            let builder = variables("AZURE_")
                .fold(configured!(MicrosoftAzureBuilder, url, retries), |it, (key, value)| it.with_config(key, value));
            require(has_azure_credentials(&builder), "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY")?;
            builder.build().map(|store| Arc::new(store) as _)
        }
        _ => return Err(Fault::invalid_spec("a URL must start with sftp://, s3://, gs:// or az://")),
    };
    store.map_err(|error| {
        Fault::new(Reason::InputUnreadable, "the store's settings in the environment are not valid")
            .with_detail(error.to_string())
    })
}

/// The variables with a prefix that are settings of a store.
fn variables<Key: std::str::FromStr>(prefix: &str) -> impl Iterator<Item = (Key, String)> {
    env::vars_os().filter_map(move |(name, value)| {
        let name = name.into_string().ok().filter(|name| name.starts_with(prefix))?;
        Some((name.to_ascii_lowercase().parse().ok()?, value.into_string().ok().filter(|value| !value.is_empty())?))
    })
}

fn require(has_credentials: bool, example: &str) -> Result<()> {
    if has_credentials || is_true(env::var(METADATA_SWITCH).ok()) {
        return Ok(());
    }
    Err(Fault::new(Reason::InputUnreadable, "there are no credentials for the store").with_remedy(format!(
        "Set {example} in `pod.env`, use workload identity, or set {METADATA_SWITCH}=true to ask the cloud's metadata service"
    )))
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn has_s3_credentials(builder: &AmazonS3Builder) -> bool {
    use AmazonS3ConfigKey as Key;
    let has = |key| builder.get_config_value(&key).is_some();
    has(Key::AccessKeyId)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn)
        || has(Key::ContainerCredentialsRelativeUri)
        || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile)
        || is_true(builder.get_config_value(&Key::SkipSignature))
}

fn has_google_credentials(builder: &GoogleCloudStorageBuilder) -> bool {
    use GoogleConfigKey as Key;
    let has = |key| builder.get_config_value(&key).is_some();
    let has_login = |home| Path::new(&home).join(".config/gcloud/application_default_credentials.json").exists();
    [Key::ServiceAccount, Key::ServiceAccountKey, Key::ApplicationCredentials, Key::BearerToken].into_iter().any(has)
        || env::var_os("HOME").is_some_and(has_login)
        || is_true(builder.get_config_value(&Key::SkipSignature))
}

fn has_azure_credentials(builder: &MicrosoftAzureBuilder) -> bool {
    use AzureConfigKey as Key;
    let has = |key| builder.get_config_value(&key).is_some();
    [Key::AccessKey, Key::Token, Key::SasKey].into_iter().any(has)
        || has(Key::ClientId) && has(Key::AuthorityId) && (has(Key::FederatedTokenFile) || has(Key::ClientSecret))
        || [Key::SkipSignature, Key::UseAzureCli, Key::UseEmulator]
            .iter()
            .any(|key| is_true(builder.get_config_value(key)))
}
