//! The plugin's errors. Each message says what to do.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("you may not {operation}. Ask for the right that is missing: {missing}")]
    Forbidden { operation: &'static str, missing: String },
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Other(String),
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

impl Error {
    /// For `map_err`. The API server's own refusal names the user, the verb, the resource and the namespace.
    pub fn api(operation: &'static str) -> impl Fn(kube::Error) -> Self {
        move |error| match error {
            kube::Error::Api(status) if status.is_forbidden() && status.message.contains(" cannot ") => {
                let missing = status.message.split_once("is forbidden: ").map_or(&*status.message, |parts| parts.1);
                Self::Forbidden { operation, missing: missing.to_owned() }
            }
            kube::Error::Api(status) if status.code == 401 => {
                Self::Other("the cluster does not accept your credentials: log in again".to_owned())
            }
            kube::Error::Api(status)
                if status.code == 404 && status.details.as_ref().is_none_or(|it| it.name.is_empty()) =>
            {
                Self::Other(format!("cannot {operation}: Tranche is not installed in this cluster"))
            }
            kube::Error::Api(status) => Self::Other(format!("cannot {operation}: {}", status.message)),
            error => {
                let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
                Self::Other(format!(
                    "cannot {operation}: no answer from the cluster: {}",
                    causes.last().unwrap_or(&error)
                ))
            }
        }
    }

    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::Usage(_) | Self::NotFound(_)) { 2 } else { 1 }
    }
}

impl From<tranche_terminal::Error> for Error {
    fn from(error: tranche_terminal::Error) -> Self {
        match error {
            tranche_terminal::Error::Usage(message) => Self::Usage(message),
            tranche_terminal::Error::Output(error) => Self::Output(error),
        }
    }
}
