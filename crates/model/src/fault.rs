//! What went wrong, in the one form that retry, skip, status and the command line all use.

use std::{fmt, ops::Deref};

use serde::{Deserialize, Serialize};

use crate::ErrorClass;

/// A result whose error is a [`Fault`].
pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why an execution failed. Its name is the `reason` in the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// The manifest cannot be run as written.
    InvalidSpec,
    /// A record has an error that the step does not skip.
    BadRecord,
    /// One more record was bad than `skip.limit` allows.
    SkipLimitExceeded,
    /// An error outlasted `retry.maxAttempts`.
    RetriesExhausted,
    /// An `assert` rule does not hold.
    AssertionFailed,
    /// No input is at the path.
    InputMissing,
    /// The input has no record, and `onEmpty` is `Fail`.
    InputEmpty,
    /// The input cannot be read, or cannot be split into records.
    InputUnreadable,
    /// A PGP key of the job is missing, locked, expired, revoked or not supported.
    KeyUnusable,
    /// A value has two readings, and no setting says which one the input means.
    AmbiguousInput,
    /// The committed part of the input is not what it was.
    InputChanged,
    /// A file of an inbox may hold records that are loaded already.
    DuplicateFile,
    /// No step has loaded the file of an inbox.
    FileNotLoaded,
    /// A step that has commits was renamed, or reads or writes differently.
    SpecChanged,
    /// The table or the checkpoint is not what the committed chunks left.
    TargetChanged,
    /// The items do not fit the target: a field has no column, say.
    TargetMismatch,
    /// A `replace` would take more rows from its scope than `maxShrink` allows.
    TooFewRows,
    /// A `replace` would remove rows although records were skipped.
    SkipsWouldDelete,
    /// The rows that a `replace` would write are older than those that are there.
    Outdated,
    /// An output file cannot be written.
    OutputFailed,
    /// It is not known whether an outgoing file has reached its recipient.
    DeliveryUncertain,
    /// The input is past a stated limit of size or nesting.
    LimitExceeded,
    /// A database cannot be reached, or refuses the login.
    ConnectionFailed,
    /// PostgreSQL refused a statement.
    SqlError,
    /// The user's own program or code failed, hung, or broke its protocol.
    ProgramFailed,
    /// A step is due that has started as often as its `startLimit` allows.
    StartLimitExceeded,
    /// The execution ran for longer than `activeDeadlineSeconds`.
    DeadlineExceeded,
    /// A later execution has taken the instance over.
    Superseded,
    /// Tranche itself is at fault.
    InternalError,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// How much work an error concerns, which decides what may be tried again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultScope {
    /// One record, which may be retried or skipped while its chunk goes on.
    Record,
    /// The open transaction. The step goes back to its checkpoint, if the error's class is retried.
    #[default]
    Chunk,
    /// The step, which fails.
    Step,
}

/// An error. Everything in it but `detail` may be shown in status, Events and logs, so only `detail` may quote a
/// record's values or a server's message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault(Box<FaultParts>);

/// What a [`Fault`] holds. It is boxed, which keeps results small on the hot path.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FaultParts {
    /// What the execution fails with, if this fault ends it.
    pub reason: Reason,
    /// How much work it concerns.
    #[serde(default)]
    pub scope: FaultScope,
    /// The class by which it is retried or skipped.
    pub class: Option<ErrorClass>,
    /// PostgreSQL's error code.
    pub sqlstate: Option<String>,
    /// The field or column at fault.
    pub field: Option<String>,
    /// The cause.
    pub message: String,
    /// What the user should do next.
    pub remedy: Option<String>,
    /// The offending value or the server's own words. It is stored in the repository only.
    pub detail: Option<String>,
    /// Which of the rows given to a writer seems to be at fault, from 0. The scan confirms it.
    pub suspect_row: Option<usize>,
    /// See [`Fault::malformed`].
    #[serde(default)]
    is_malformed: bool,
}

impl Fault {
    /// An error of one record, which a step may skip.
    pub fn record(class: ErrorClass, message: impl Into<String>) -> Self {
        Self::new(Reason::BadRecord, message).with_class(class)
    }

    /// An error that is no one record's fault. It is never skipped, and is retried only if it is given a class.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self(Box::new(FaultParts {
            reason,
            scope: if reason == Reason::BadRecord { FaultScope::Record } else { FaultScope::Chunk },
            class: None,
            sqlstate: None,
            field: None,
            message: message.into(),
            remedy: None,
            detail: None,
            suspect_row: None,
            is_malformed: false,
        }))
    }

    /// A manifest that cannot be run as written.
    pub fn invalid_spec(message: impl Into<String>) -> Self {
        Self::new(Reason::InvalidSpec, message)
    }

    /// An input that is unreadable for what its bytes are, and not for want of a connection, a right or a key.
    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(Reason::InputUnreadable, message).of_malformed_input()
    }

    /// The same error as one of a [malformed](Self::malformed) input.
    pub fn of_malformed_input(mut self) -> Self {
        self.0.is_malformed = true;
        self.with_reason(Reason::InputUnreadable)
    }

    /// Whether it is certain that the input's content is to blame, so that no later try would do better.
    pub fn is_of_content(&self) -> bool {
        use {ErrorClass as Class, Reason::*};
        let classes =
            [Class::PARSE, Class::VALIDATION, Class::EXPRESSION, Class::CONSTRAINT, Class::DATA, Class::NO_ROWS];
        let is_of_values = self.class.is_none() || classes.iter().any(|class| self.is_within(class));
        match self.reason {
            BadRecord | SkipLimitExceeded | AssertionFailed | InputEmpty | LimitExceeded => is_of_values,
            reason => reason == InputUnreadable && self.is_malformed,
        }
    }

    /// The field, the message and the class: all that is displayed but the remedy.
    pub fn cause(&self) -> String {
        let field = self.field.as_ref().map(|field| format!("field {field}: ")).unwrap_or_default();
        let class = self.class.as_ref().map(|class| format!(" ({class})")).unwrap_or_default();
        format!("{field}{}{class}", self.message)
    }

    /// Whether one record can be blamed for it.
    pub fn is_of_record(&self) -> bool {
        self.scope == FaultScope::Record
    }

    /// Whether its class is `ancestor` or below it.
    pub fn is_within(&self, ancestor: &ErrorClass) -> bool {
        self.class.as_ref().is_some_and(|class| class.is_within(ancestor))
    }

    /// Sets the scope. An error of the database that no record is to blame for any more is reported as an `SqlError`.
    pub fn with_scope(mut self, scope: FaultScope) -> Self {
        if scope == FaultScope::Chunk && self.reason == Reason::BadRecord {
            self.0.reason = Reason::SqlError;
        }
        self.0.scope = scope;
        self
    }

    /// The same error where it cannot be laid on one record, whatever its class.
    pub fn of_no_record(self) -> Self {
        if self.is_of_record() { self.with_scope(FaultScope::Chunk) } else { self }
    }

    /// Sets the reason. Only that of a bad record is one record's fault.
    pub fn with_reason(mut self, reason: Reason) -> Self {
        self.0.scope = match (reason, self.scope) {
            (Reason::BadRecord, _) => FaultScope::Record,
            (_, FaultScope::Record) => FaultScope::Chunk,
            (_, scope) => scope,
        };
        self.0.reason = reason;
        self
    }

    /// Sets the message.
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.0.message = message.into();
        self
    }

    /// Sets the class.
    pub fn with_class(mut self, class: ErrorClass) -> Self {
        self.0.class = Some(class);
        self
    }

    /// Sets the SQLSTATE.
    pub fn with_sqlstate(mut self, code: &str) -> Self {
        self.0.sqlstate = Some(code.to_owned());
        self
    }

    /// Names the field at fault.
    pub fn with_field(mut self, field: &str) -> Self {
        self.0.field = Some(field.to_owned());
        self
    }

    /// Says what to do next.
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    /// Adds text that may quote the user's data. Only its start is kept.
    pub fn with_detail(mut self, detail: impl AsRef<str>) -> Self {
        const KEPT_BYTES: usize = 2000;
        let detail = detail.as_ref();
        self.0.detail = Some(detail[..detail.floor_char_boundary(KEPT_BYTES)].to_owned());
        self
    }

    /// Names the row that seems to be at fault.
    pub fn with_suspect_row(mut self, row: Option<usize>) -> Self {
        self.0.suspect_row = row;
        self
    }

    /// Puts a place, such as a file and line or a path in the manifest, in front of the message.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.message = match self.0.field.take() {
            Some(field) => format!("{place}, field {field}: {}", self.message),
            None => format!("{place}: {}", self.message),
        };
        self
    }
}

impl Deref for Fault {
    type Target = FaultParts;

    fn deref(&self) -> &FaultParts {
        &self.0
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause())?;
        match &self.remedy {
            Some(remedy) => write!(f, ". {remedy}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Fault {}
