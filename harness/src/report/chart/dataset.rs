//! The records that a chart draws on, and the names that they know.

use crate::judge::{CYCLES, SPEEDUP, THROUGHPUT, TIME};
use crate::record::{CaseRecord, Record};
use crate::text::show_setting;
use indexmap::IndexSet;
use lanebench_experiments::{
    Case, InputError, MACHINE, MEASURES, Setting, VARIANT, Vocabulary, find_named, parse_number,
};

/// One variant in one case of one record.
#[derive(Clone, Copy)]
pub(super) struct Observation<'a> {
    pub(super) record: usize,
    pub(super) case: &'a CaseRecord,
    pub(super) variant: usize,
}

pub(crate) struct Dataset<'a> {
    pub(crate) records: Vec<&'a Record>,
    /// A name for each record that no other has: its CPU's, and where that is not enough, its folder's too.
    pub(crate) machines: Vec<String>,
}

impl<'a> Dataset<'a> {
    /// Each record comes with the name of its folder.
    pub(crate) fn new(named: &[(&str, &'a Record)]) -> Self {
        let cpus: Vec<String> = named.iter().map(|(_, record)| record.machine.name()).collect();
        let name = |(place, cpu): (usize, &String)| match cpus.iter().filter(|&other| other == cpu).count() {
            1 => cpu.clone(),
            _ if named[..place].iter().any(|(folder, _)| *folder == named[place].0) => format!("{cpu} ({})", place + 1),
            _ => format!("{cpu} ({})", named[place].0),
        };
        let records = named.iter().map(|(_, record)| *record).collect();
        Self { records, machines: cpus.iter().enumerate().map(name).collect() }
    }

    pub(crate) fn of(record: &'a Record) -> Self {
        Self::new(&[("", record)])
    }

    /// The variant, the parameters, the axes, then the machine.
    pub(super) fn dimensions(&self) -> IndexSet<&'a str> {
        let params = self.records.iter().flat_map(|record| record.params());
        let axes =
            self.records.iter().flat_map(|record| record.cases.iter().take(1)).flat_map(|case| case.axes.0.keys());
        [VARIANT].into_iter().chain(params.chain(axes).map(String::as_str)).chain([MACHINE]).collect()
    }

    pub(super) fn is_param(&self, dimension: &str) -> bool {
        self.records.iter().flat_map(|record| &record.variants).any(|variant| variant.params.0.contains_key(dimension))
    }

    /// Whether the engineer sets it, and not the world. No mean is taken over those.
    pub(super) fn is_choice(&self, dimension: &str) -> bool {
        let is_chosen = |record: &&Record| record.definition.choose.iter().any(|axis| axis == dimension);
        dimension == VARIANT || self.is_param(dimension) || self.records.iter().any(is_chosen)
    }

    /// Whether a mean over its values has a meaning.
    pub(super) fn can_average(&self, dimension: &str) -> bool {
        let is_size = |record: &&Record| record.definition.sizes.iter().any(|axis| axis == dimension);
        !(self.is_choice(dimension) || dimension == MACHINE || self.records.iter().any(is_size))
    }

    /// `None` where a variant has no such parameter, or a record no such axis.
    pub(super) fn get(&self, observation: Observation<'_>, dimension: &str) -> Option<Setting> {
        let variant = &self.records[observation.record].variants[observation.variant];
        match observation.case.axes.0.get(dimension).or(variant.params.0.get(dimension)) {
            Some(value) => Some(value.clone()),
            None if dimension == VARIANT => Some(variant.stem().into()),
            None => (dimension == MACHINE).then(|| self.machines[observation.record][..].into()),
        }
    }

    /// `4%`, `16M`
    pub(crate) fn show(&self, dimension: &str, value: &Setting) -> String {
        show_setting(&self.records[0].definition.words, dimension, value)
    }

    /// `4% NULLs`, `16-byte tuples`, `UNROLL=4`
    pub(super) fn phrase(&self, dimension: &str, value: &Setting) -> String {
        let case = Case([(dimension.into(), value.clone())].into());
        match dimension {
            VARIANT | MACHINE => value.to_string(),
            _ if self.is_param(dimension) => format!("{dimension}={value}"),
            _ => self.records[0].definition.words.phrases(&case, case.0.keys()).concat(),
        }
    }

    /// `tuple width (bytes)`
    pub(super) fn label(&self, name: &str) -> String {
        self.records[0].definition.label(name)
    }

    /// What a value of the measure is. With `over`, it is a ratio to the fastest of those variants.
    pub(super) fn measure_label(&self, measure: &str, over: &[String]) -> String {
        let record = self.records[0];
        let reference = match over {
            [] => record.variants[0].name.clone(),
            [only] => only.clone(),
            several => format!("the fastest of {}", several.join(", ")),
        };
        match measure {
            SPEEDUP => format!("speedup over {reference}"),
            _ if !over.is_empty() => {
                let name = if measure == TIME { "time".into() } else { self.measure_label(measure, &[]) };
                format!("{name}, relative to {reference}")
            }
            TIME => format!("time (ns per {})", record.item),
            CYCLES => format!("cycles per {}", record.item),
            THROUGHPUT => "throughput (bytes per second)".into(),
            metric => self.label(metric),
        }
    }

    /// Every value that a dimension has in any record.
    fn values(&self, dimension: &str) -> IndexSet<Setting> {
        let mut values = IndexSet::new();
        for (record, machine) in self.records.iter().zip(&self.machines) {
            values.extend(record.cases.iter().filter_map(|case| case.axes.0.get(dimension)).cloned());
            values.extend(record.variants.iter().filter_map(|variant| variant.params.0.get(dimension)).cloned());
            let names = record.variants.iter().flat_map(|variant| [variant.stem(), &variant.name]);
            values.extend(names.filter(|_| dimension == VARIANT).map(Setting::from));
            values.extend((dimension == MACHINE).then(|| Setting::from(&machine[..])));
        }
        values
    }
}

impl Vocabulary for Dataset<'_> {
    fn dimension(&self, typed: &str) -> Result<String, InputError> {
        find_named("axis", typed, self.dimensions(), |name| name).map(String::from)
    }

    fn value(&self, dimension: &str, typed: &Setting) -> Result<Setting, InputError> {
        let known = self.values(dimension);
        let typed = match typed {
            Setting::Switch(is_on) => if *is_on { "on" } else { "off" }.into(),
            other => other.to_string(),
        };
        if let Some(number) = parse_number(&typed).map(Setting::Number).filter(|number| known.contains(number)) {
            return Ok(number);
        }
        let what = if dimension == VARIANT { dimension.into() } else { format!("value of {dimension}") };
        let shown = known.into_iter().map(|value| (self.show(dimension, &value), value));
        find_named(&what, &typed, shown, |(text, _)| text).map(|(_, value)| value)
    }

    fn measure(&self, typed: &str) -> Result<String, InputError> {
        let metrics = self.records.iter().flat_map(|record| &record.metrics).map(String::as_str);
        find_named("measure", typed, MEASURES.into_iter().chain(metrics).collect::<IndexSet<_>>(), |name| name)
            .map(String::from)
    }
}
