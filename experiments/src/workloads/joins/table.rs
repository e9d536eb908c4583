//! A join table, built in or a user's, behind one face.

use crate::abi::join as foreign;
use crate::{Checked, Refusal, Variant};
use lanebench_kernels::join::{Build, Census, Config, JoinTable, Match};
use lanebench_oracle::joins::Rows;

/// The code that builds a table.
#[derive(Clone, Copy)]
pub(super) enum Builder {
    BuiltIn(Build),
    Loaded(foreign::Join),
}

pub(super) enum Table<'a> {
    BuiltIn(Box<dyn JoinTable<'a> + 'a>),
    Loaded(foreign::Table<'a>),
}

impl Builder {
    pub(super) fn of(variant: &Variant) -> Self {
        variant.code_as().map_or_else(|| Self::BuiltIn(variant.kernel()), Self::Loaded)
    }

    pub(super) fn build<'a>(self, rows: Rows<'a>, config: &Config) -> Checked<Table<'a>> {
        match self {
            Self::BuiltIn(build) => build(rows.relation(), config).map(Table::BuiltIn).map_err(Refusal::wrong),
            // SAFETY: all rows here come from the two sides of one join.
            Self::Loaded(code) => unsafe { code.build(rows, config.kind) }.map(Table::Loaded),
        }
    }
}

impl<'a> Table<'a> {
    pub(super) fn join(&mut self, probes: Rows<'_>, sink: &mut dyn FnMut(&[Match])) -> Checked<()> {
        match self {
            Self::BuiltIn(table) => table.join(probes.relation(), sink).map_err(Refusal::wrong),
            Self::Loaded(_) => self.join_shared(probes, sink),
        }
    }

    pub(super) fn join_shared(&self, probes: Rows<'_>, sink: &mut dyn FnMut(&[Match])) -> Checked<()> {
        match self {
            Self::BuiltIn(table) => table.join_shared(probes.relation(), sink).map_err(Refusal::wrong)?,
            Self::Loaded(table) => table.probe(probes, sink),
        }
        Ok(())
    }

    pub(super) fn bytes(&self) -> Option<usize> {
        match self {
            Self::BuiltIn(table) => Some(table.bytes()),
            Self::Loaded(table) => table.bytes(),
        }
    }

    pub(super) fn is_direct(&self) -> bool {
        matches!(self, Self::BuiltIn(table) if table.is_direct())
    }

    pub(super) fn census(&self, probes: Rows<'_>) -> Option<Census> {
        if let Self::BuiltIn(table) = self { table.census(probes.relation()) } else { None }
    }
}
