//! A workload of the user's own: axes from the experiment file, input and reference from their code.

mod contract;
mod examiner;
mod exchange;
mod kernel;
mod supply;

use crate::Metrics;
use crate::abi::Interface;
use crate::abi::custom::{Call, Counter};
use crate::contract::Contract;
use crate::definition::axis::{Kind, parse_number};
use crate::definition::names::file_name;
use crate::definition::params::RESERVED;
use crate::{
    Axis, Case, Context, Custom, Filter, InputError, Reads, Result, Setting, Trial, Variant, Workload, find_named,
};
use examiner::Examiner;
use sha2::{Digest, Sha256};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use supply::Inputs;

/// The metric for the part of a kernel's time that its set-up takes, where that uses the input.
pub const SETUP_TIME: &str = "setup_ns_per_item";
/// The metric for the length of an answer, where several are right.
pub const OUTPUT_BYTES: &str = "output_bytes";

pub(crate) const NAME: &str = "custom";

/// The most bytes of input, and of output.
const MOST_BYTES: usize = 4 << 30;

/// A type of the output's elements: its name, its size, and how one prints.
type Element = (&'static str, usize, fn(&[u8]) -> String);

macro_rules! elements {
    ($($number:ty),+) => {
        &[$((stringify!($number), size_of::<$number>(), |bytes| bytemuck::pod_read_unaligned::<$number>(bytes).to_string())),+]
    };
}

const ELEMENTS: &[Element] = elements![u8, u16, u32, u64, i8, i16, i32, i64, f32, f64];

#[derive(Default)]
pub(crate) struct UsersOwn {
    declared: Custom,
    axes: Vec<Axis>,
    values: Filter,
    /// Its place in [`ELEMENTS`].
    element: usize,
}

/// An axis takes whole numbers, any numbers or any text, as its declared values do.
fn infer_axis(name: &str, values: &[Setting]) -> Axis {
    let numbers: Option<Vec<f64>> = values.iter().map(|value| parse_number(&value.to_string())).collect();
    let is_count = |numbers: &[f64]| {
        numbers.iter().all(|number| number.fract() == 0.0 && *number >= 0.0)
            && numbers.iter().any(|number| *number > 1.0)
    };
    let kind = match numbers {
        Some(numbers) if is_count(&numbers) => Kind::Count(0, 1 << 53),
        Some(_) => Kind::Real(-1e15, 1e15),
        None => Kind::Free,
    };
    // A run reads a few definitions, each of limited size.
    let default = values.first().map(Setting::to_string).unwrap_or_default().leak();
    Axis { name: name.to_string().leak(), summary: "", default, is_size: matches!(kind, Kind::Count(..)), kind }
}

impl UsersOwn {
    pub(crate) fn new(declared: &Custom, axes: &Filter) -> Result<Self> {
        let mut taken: Vec<String> = RESERVED.map(String::from).into();
        for name in axes.0.keys().chain(&declared.metrics) {
            let folded = file_name("axis or metric", name)?.replace('-', "_");
            if taken.contains(&folded) {
                return Err(InputError(format!(
                    "the axis or metric `{name}` has the name of another column of summary.csv"
                )));
            }
            taken.push(folded);
        }
        let output = if declared.output.is_empty() { "u8" } else { &declared.output };
        let (element, _) = find_named("output type", output, ELEMENTS.iter().enumerate(), |(_, element)| element.0)?;
        for name in declared.lower_is_better.iter().chain(&declared.higher_is_better) {
            if !declared.metrics.contains(name) {
                return Err(InputError(format!("`{name}` counts in the ruling, so it must be one of `metrics`")));
            }
        }
        let values = axes.clone();
        let axes = axes.0.iter().map(|(name, values)| infer_axis(name, values)).collect();
        Ok(Self { declared: declared.clone(), axes, values, element })
    }

    /// The metrics that a library counts after a call.
    fn count(&self, counter: Counter, call: &Call<'_>) -> Metrics {
        // SAFETY: these are the metrics that the experiment declares.
        let numbers = unsafe { counter.count(call, self.declared.metrics.len()) };
        self.declared
            .metrics
            .iter()
            .cloned()
            .zip(numbers.unwrap_or_default())
            .filter(|(_, value)| value.is_finite())
            .collect()
    }

    /// Those that a value of an axis names.
    fn named_files(&self) -> Vec<PathBuf> {
        let named = self.values.0.values().flatten().filter(|value| value.number().is_none());
        named.map(|value| PathBuf::from(value.to_string())).filter(|path| path.is_file()).collect()
    }

    /// The user's file, then those.
    fn files(&self, context: &Context) -> Vec<PathBuf> {
        [context.input.clone(), self.named_files()].concat()
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let refuse = |cause: &dyn std::fmt::Display| InputError(format!("cannot read {}: {cause}", path.display()));
    match std::fs::metadata(path).map_err(|error| refuse(&error))? {
        file if !file.is_file() => Err(refuse(&"a custom workload takes one plain file")),
        file if file.len() > MOST_BYTES as u64 => Err(refuse(&"it has more than the limit of 4 GiB")),
        _ => std::fs::read(path).map_err(|error| refuse(&error)),
    }
}

impl Workload for UsersOwn {
    fn name(&self) -> &'static str {
        NAME
    }

    fn item(&self) -> &str {
        if self.declared.item.is_empty() { "item" } else { &self.declared.item }
    }

    fn axes(&self) -> Vec<Axis> {
        self.axes.clone()
    }

    fn variants(&self) -> Vec<Variant> {
        Vec::new()
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::CustomKernel)
    }

    fn metrics(&self) -> Vec<&str> {
        self.declared.metrics.iter().map(String::as_str).collect()
    }

    /// Only the user's code knows, and planning runs none.
    fn memory(&self, _case: &Case, _variants: usize) -> usize {
        0
    }

    fn reads(&self) -> Reads {
        Reads::AnyFile
    }

    fn identify_input(&self, context: &Context) -> Result<Option<String>> {
        if context.input.len() > 1 {
            return Err(InputError("a custom workload takes one file as --input".into()));
        }
        let identify = |path: &PathBuf| {
            let bytes = read_file(path)?;
            let digest: String = Sha256::digest(&bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
            Ok(format!("a file of {} bytes, with the digest {digest}", bytes.len()))
        };
        let files = self.files(context).iter().map(identify).collect::<Result<Vec<_>>>()?;
        Ok((!files.is_empty()).then(|| files.join("; ")))
    }

    fn stamp_input(&self, context: &Context) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        for path in self.files(context) {
            path.metadata().ok().map(|file| (file.len(), file.modified().ok())).hash(&mut hasher);
        }
        Ok(hasher.finish())
    }

    fn contract(&self, cases: &[Case], context: &Context) -> Result<Box<dyn Contract + '_>> {
        Ok(Box::new(contract::OwnContract::new(Examiner::new(self, context)?, cases, context.seed)?))
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let examiner = Examiner::new(self, context)?;
        let inputs = Inputs::new(&examiner, case, context)?;
        let open = |variant: &Variant| Ok(kernel::open(&inputs, variant.kernel()));
        visit(Trial {
            bytes: Some(inputs.shape.input_len),
            data: &examiner.data,
            period: inputs.period(),
            notes: inputs.note().into_iter().collect(),
            // An input that repeats needs a warm-up on another, or it would follow itself.
            shares_all_memory: inputs.is_fresh,
            supply: Some(&inputs),
            ..Trial::new(inputs.shape.items.max(1), &open)
        });
        Ok(())
    }
}
