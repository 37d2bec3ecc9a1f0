//! Leader election on a Lease. It compares no clocks, and a leader that cannot renew gives up before another may start.
//!
//! Two leaders for a moment would do no harm: the repository takes each attempt once, names are derived, and every
//! update carries a resourceVersion.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout};

const NAME: &str = "tranche-operator";
const DURATION: Duration = Duration::from_secs(15);
const GIVE_UP: Duration = Duration::from_secs(10);
const RENEW: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(500);

pub struct Election {
    leases: Api<Lease>,
    identity: String,
}

impl Election {
    pub fn new(client: Client, namespace: &str, identity: &str) -> Self {
        Self { leases: Api::namespaced(client, namespace), identity: identity.to_owned() }
    }

    /// Checks that the lease can be read.
    pub async fn check_access(&self) -> kube::Result<()> {
        self.leases.get_opt(NAME).await.map(drop)
    }

    /// Returns once this replica leads.
    pub async fn win(&self) {
        let mut unchanged = (None, Instant::now());
        loop {
            let mut may_take = |lease: &Lease| {
                if unchanged.0 != lease.metadata.resource_version {
                    unchanged = (lease.metadata.resource_version.clone(), Instant::now());
                }
                holder(lease).is_none() || self.holds(lease) || unchanged.1.elapsed() > DURATION
            };
            if self.try_write(Some(&self.identity), &mut may_take).await {
                return;
            }
            sleep(RETRY).await;
        }
    }

    /// Renews the lease, and returns once that has failed for too long.
    pub async fn hold(&self) {
        let renew = || async {
            sleep(RENEW).await;
            while !self.try_write(Some(&self.identity), |lease| holder(lease).is_none() || self.holds(lease)).await {
                sleep(RETRY).await;
            }
        };
        while timeout(GIVE_UP, renew()).await.is_ok() {}
    }

    /// Lets the next replica lead without waiting for the lease to run out.
    pub async fn release(&self) {
        self.try_write(None, |lease| self.holds(lease)).await;
    }

    fn holds(&self, lease: &Lease) -> bool {
        holder(lease) == Some(&self.identity)
    }

    async fn try_write(&self, new_holder: Option<&str>, may_write: impl FnOnce(&Lease) -> bool) -> bool {
        let write = async {
            let mut lease = self.leases.get_opt(NAME).await?.unwrap_or_default();
            if !may_write(&lease) {
                return Ok(false);
            }
            let spec = lease.spec.get_or_insert_default();
            spec.holder_identity = new_holder.map(str::to_owned);
            spec.lease_duration_seconds = Some(DURATION.as_secs() as i32);
            spec.renew_time = Some(MicroTime(Timestamp::now()));
            match lease.metadata.name.replace(NAME.to_owned()) {
                Some(_) => self.leases.replace(NAME, &Default::default(), &lease).await?,
                None => self.leases.create(&Default::default(), &lease).await?,
            };
            Ok::<_, kube::Error>(true)
        };
        let written = timeout(RENEW, write).await.unwrap_or(Ok(false));
        written.inspect_err(|error| tracing::warn!("cannot write the leader's lease: {error}")).unwrap_or(false)
    }
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref()
}
