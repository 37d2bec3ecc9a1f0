//! The operator's settings, which the chart passes as environment variables.

use jiff::SignedDuration;

/// The Kubernetes operator of Tranche.
#[derive(clap::Parser)]
#[command(version)]
pub struct Settings {
    /// The repository's PostgreSQL URL. Its role owns the database and may create roles.
    #[arg(long, env = "TRANCHE_REPOSITORY", hide_env_values = true)]
    pub repository: String,
    /// The image of runner pods.
    #[arg(long, env = "TRANCHE_RUNNER_IMAGE")]
    pub runner_image: String,
    /// That image's pull policy.
    #[arg(long, env = "TRANCHE_RUNNER_PULL_POLICY", default_value = "IfNotPresent")]
    pub runner_pull_policy: String,
    /// The namespaces whose jobs it runs. By default, all.
    #[arg(long, env = "TRANCHE_NAMESPACES", value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// How long the executions and skips of a completed or abandoned instance are kept, such as 90d. By default, for ever.
    #[arg(long, env = "TRANCHE_RETENTION", value_parser = parse_retention)]
    pub retention: Option<SignedDuration>,
    /// The most runner and worker pods at once. By default, as many as the repository has connections for.
    #[arg(long, env = "TRANCHE_MAX_RUNNING", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub max_running: Option<u32>,
    /// The most of those in one namespace. By default, three quarters.
    #[arg(long, env = "TRANCHE_MAX_RUNNING_PER_NAMESPACE", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub max_running_per_namespace: Option<u32>,
    /// How the operator and the runner pods write their logs.
    #[arg(long, env = "TRANCHE_LOG_FORMAT", default_value = "text", value_parser = ["text", "json"])]
    pub log_format: String,
    /// Leaves the user and the groups of its pods to the cluster, which assigns them, as OpenShift does.
    #[arg(long, env = "TRANCHE_ASSIGNED_IDS")]
    pub assigned_ids: bool,
    /// Whether the repository's URL names a file of authorities, which pods then need too.
    #[arg(skip)]
    pub has_repository_ca: bool,
    /// This replica's name in the leader election.
    #[arg(long, env = "POD_NAME")]
    pub pod_name: String,
    /// The namespace of the leader's Lease.
    #[arg(long, env = "POD_NAMESPACE")]
    pub pod_namespace: String,
}

/// Reads `90d`, `12h` or `30s`. There is no `m`, which one person takes for months and another for minutes.
fn parse_retention(text: &str) -> Result<SignedDuration, &'static str> {
    let in_unit =
        |(unit, seconds): (char, i64)| Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds);
    let seconds = [('d', 86_400), ('h', 3_600), ('s', 1)].into_iter().find_map(in_unit).filter(|&seconds| seconds > 0);
    seconds.map(SignedDuration::from_secs).ok_or("expected days, hours or seconds, such as 90d, 12h or 30s")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_retention_has_a_unit_with_one_meaning_and_is_not_zero() {
        let seconds = ["90d", "12h", "30s", "3m", "90", "0d", "-1d"]
            .map(|text| super::parse_retention(text).ok().map(|it| it.as_secs()));
        assert_eq!(seconds, [Some(7_776_000), Some(43_200), Some(30), None, None, None, None]);
    }
}
