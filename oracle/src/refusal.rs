//! How a check ends when it does not pass.

/// Why a variant gets no time.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Refusal {
    /// It cannot run here.
    Skipped(String),
    /// Its output differs from the oracle's.
    Wrong(String),
}

impl Refusal {
    /// Wrong, for this reason.
    pub fn wrong(cause: impl std::fmt::Display) -> Self {
        Self::Wrong(cause.to_string())
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Skipped(reason) | Self::Wrong(reason)) = self;
        reason.fmt(formatter)
    }
}

impl From<lanebench_kernels::column::DecodeError> for Refusal {
    fn from(error: lanebench_kernels::column::DecodeError) -> Self {
        Self::Wrong(format!("it refused sound input: {error}"))
    }
}

/// What a variant gives, or why it gets no time.
pub type Checked<T> = std::result::Result<T, Refusal>;
