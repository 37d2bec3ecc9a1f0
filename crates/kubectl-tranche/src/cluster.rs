//! kubectl's own flags, and the cluster and namespace that they choose.

use std::path::PathBuf;

use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Client, Config, Resource,
    api::{ApiResource, DynamicObject},
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::{Error, Result};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Cluster options")]
pub struct Flags {
    /// The namespace. By default the context's.
    #[arg(short, long, global = true)]
    namespace: Option<String>,
    /// The kubeconfig's context to use.
    #[arg(long, global = true)]
    context: Option<String>,
    /// The kubeconfig file. By default those in $KUBECONFIG, or else ~/.kube/config.
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Acts as this user or service account.
    #[arg(long = "as", global = true, value_name = "USER")]
    as_user: Option<String>,
    /// Acts as a member of this group.
    #[arg(long, global = true, value_name = "GROUP", requires = "as_user")]
    as_group: Vec<String>,
    /// Where the operator runs, if it has moved since it last started a pod in this namespace.
    #[arg(long, global = true, value_name = "NAMESPACE")]
    operator_namespace: Option<String>,
}

/// One namespace, with the user's own rights.
#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
    /// The API server's host.
    pub server: String,
    pub namespace: String,
    pub operator_namespace: Option<String>,
}

impl Flags {
    pub async fn connect(self) -> Result<Cluster> {
        let unusable = |error: String| Error::Usage(format!("cannot use the kubeconfig: {error}"));
        let mut config = self.config().await.map_err(unusable)?;
        if self.as_user.is_some() {
            config.auth_info.impersonate = self.as_user;
            config.auth_info.impersonate_groups = Some(self.as_group);
        }
        // kube would retry silently for minutes.
        config.default_retry = false;
        let namespace = self.namespace.filter(|name| !name.is_empty()).unwrap_or(config.default_namespace.clone());
        [&namespace].into_iter().chain(&self.operator_namespace).try_for_each(|name| check_name(name))?;
        let server = config.cluster_url.host().unwrap_or_default().to_owned();
        let client = Client::try_from(config).map_err(|error| unusable(error.to_string()))?;
        Ok(Cluster { client, server, namespace, operator_namespace: self.operator_namespace })
    }

    /// Those that choose the cluster, as they would be added to a shell's line.
    pub fn for_shell(&self) -> String {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.display().to_string());
        let given = [("kubeconfig", &kubeconfig), ("context", &self.context)].into_iter();
        given
            .filter_map(|(flag, value)| Some(format!(" --{flag} '{}'", value.as_ref()?.replace('\'', r"'\''"))))
            .collect()
    }

    async fn config(&self) -> Result<Config, String> {
        let file = match (&self.kubeconfig, &self.context) {
            // In a pod, this finds the service account.
            (None, None) => return Config::infer().await.map_err(|error| error.to_string()),
            (Some(path), _) => Kubeconfig::read_from(path),
            (None, Some(_)) => Kubeconfig::read(),
        };
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let file = file.map_err(|error| error.to_string())?;
        Config::from_custom_kubeconfig(file, &options).await.map_err(|error| error.to_string())
    }
}

impl Cluster {
    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    /// For objects that may not fit today's types.
    pub fn untyped<K: Resource<DynamicType = ()>>(&self) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), &self.namespace, &ApiResource::erase::<K>(&()))
    }
}

/// Names become parts of URLs and selectors, where other characters would mean something else.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if name.starts_with(is_plain) && name.chars().all(|c| is_plain(c) || "-.".contains(c)) {
        return Ok(());
    }
    Err(Error::Usage(format!("`{name}` is not a name: those have small letters, digits, `-` and `.`")))
}
