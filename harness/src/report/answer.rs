//! The answer of a sweep, as sentences, tables and `answers.json`.

use super::choices;
use super::places::phrase;
use super::table::Table;
use crate::judge::answer::{Answer, Choice, Contest, Ranking, Standing};
use crate::judge::crossover::Crossover;
use crate::judge::labels::varying;
use crate::judge::{CYCLES, THROUGHPUT, TIME};
use crate::record::{BASELINE, DOES_NOT_COMPILE};
use crate::text::{capitalised, count, listed, show_ratio, show_setting};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{Case, Setting};
use lanebench_plots::format_number;
use serde_json::{Value, json};

/// The most crossovers that get a sentence each, and the most variants that one sentence names.
const MOST_NAMED: usize = 6;
/// Within this factor of the floor, a variant is said to be at it.
const AT_FLOOR: f64 = 1.05;

fn some_names(mut names: Vec<String>) -> String {
    if names.len() > MOST_NAMED {
        let rest = format!("{} more", names.len() - MOST_NAMED + 1);
        names.splice(MOST_NAMED - 1.., [rest]);
    }
    listed(&names)
}

impl Answer<'_> {
    pub(crate) fn name(&self, choice: &Choice, ranking: &Ranking) -> String {
        choices::name(self.record, choice, ranking)
    }

    /// The inputs that tell the swept cases apart.
    fn varying_inputs(&self) -> Vec<&String> {
        varying(self.swept().map(|(contest, _)| &contest.inputs))
    }

    /// `4% NULLs and 16-byte tuples`
    fn place(&self, inputs: &Case) -> String {
        listed(&self.record.definition.words.phrases(inputs, self.varying_inputs()))
    }

    /// `1,000 build rows`
    fn at(&self, axis: &String, value: f64) -> String {
        self.record.definition.words.phrases(&Case([(axis.clone(), Setting::Number(value))].into()), [axis]).concat()
    }

    /// A choice that is the best, or ties with it, on every input.
    fn leader_everywhere(&self) -> Option<&Choice> {
        let leads =
            |choice: &&Choice| self.swept().all(|(_, ranking)| ranking.leaders().any(|leader| leader == *choice));
        self.overall.as_ref()?.standings.iter().map(|standing| &standing.choice).find(leads)
    }

    /// The one crossover, if it tells the best choice on every input.
    fn only_crossover(&self) -> Option<&Crossover> {
        let [only] = &self.crossovers[..] else { return None };
        let agrees = |(contest, ranking): (&Contest<'_>, &Ranking)| match contest.inputs.0[&only.axis].number() {
            Some(value) if value <= only.low => ranking.leaders().any(|leader| *leader == only.from),
            Some(value) if value >= only.high => ranking.leaders().any(|leader| *leader == only.to),
            _ => true,
        };
        self.swept().all(agrees).then_some(only)
    }

    fn ends(&self, crossover: &Crossover) -> [String; 2] {
        let [first, last] = [crossover.contests[0], crossover.contests[crossover.contests.len() - 1]];
        [self.name(&crossover.from, &self.rankings[first]), self.name(&crossover.to, &self.rankings[last])]
    }

    /// The answer in one line.
    pub(crate) fn headline(&self) -> String {
        let record = self.record;
        let Some(overall) = &self.overall else {
            let cause = record.cases.iter().flat_map(|case| &case.results).find_map(|result| result.reason());
            return phrase(&["No variant was timed", &cause.map(|cause| format!("({cause})")).unwrap_or_default()]);
        };
        let inputs = self.swept().count();
        let everywhere = if inputs > 1 { format!(" in all {inputs} cases") } else { String::new() };
        let best = self.name(overall.best(), overall);
        match (self.leader_everywhere(), self.only_crossover()) {
            _ if overall.standings.len() == 1 && self.swept().all(|(_, ranking)| ranking.standings.len() == 1) => {
                format!("Only {best} was timed")
            }
            _ if self.swept().all(|(_, ranking)| ranking.runner_up().is_none()) => {
                format!("No choice is better than another: all {} tie{everywhere}", overall.standings.len())
            }
            (Some(leader), _) => {
                let leader = self.name(leader, overall);
                let is_alone = |(_, ranking): (_, &Ranking)| choices::ties(record, ranking).is_empty();
                match self.swept().all(is_alone) {
                    true => format!("The best choice is {leader}{everywhere}"),
                    false if inputs > 1 => format!("The best choice is {leader}, alone or in a tie,{everywhere}"),
                    false => format!("The best choice is {leader}, in a tie"),
                }
            }
            (None, Some(only)) => {
                let [from, to] = self.ends(only);
                format!(
                    "The best choice is {from} up to {}, and {to} from {}",
                    self.at(&only.axis, only.low),
                    self.at(&only.axis, only.high)
                )
            }
            (None, _) => {
                let mut wins: IndexMap<String, usize> = IndexMap::new();
                self.swept().for_each(|(_, ranking)| *wins.entry(self.name(ranking.best(), ranking)).or_default() += 1);
                wins.sort_by(|_, a, _, b| b.cmp(a));
                let wins = wins.iter().map(|(name, wins)| format!("{name} in {}", count(*wins, "case")));
                format!("The best choice depends on the input: {}", some_names(wins.collect()))
            }
        }
    }

    fn tell_crossover(&self, crossover: &Crossover) -> String {
        let [from, to] = self.ends(crossover);
        let place =
            Some(self.place(&crossover.inputs)).filter(|place| !place.is_empty()).map(|place| format!("with {place},"));
        let [low, high] = [crossover.low, crossover.high].map(|value| self.at(&crossover.axis, value));
        capitalised(&phrase(&[
            &place.unwrap_or_default(),
            &format!("the best changes from {from} to {to} between {low} and {high}."),
        ]))
    }

    /// The best overall: its speed, its ties or its lead, and its distance from the floor.
    fn tell_overall(&self, overall: &Ranking) -> Vec<String> {
        let record = self.record;
        let best = self.name(overall.best(), overall);
        let mut figures = Vec::new();
        let speedup = self.speedup_of_best(overall, BASELINE).filter(|_| overall.best().variant != BASELINE);
        figures.extend(speedup.map(|speedup| {
            format!(
                "is {} as fast as {} {}",
                speedup.show_value(),
                record.variants[BASELINE].name,
                speedup.show_interval()
            )
        }));
        let cost = |measure: &str, unit: &str| {
            Some(format!("takes {} {unit} per {}", format_number(self.measure_of_best(overall, measure)?), record.item))
        };
        figures.extend(cost(CYCLES, "cycles").or_else(|| cost(TIME, "ns")));
        let mut lines = vec![match overall.contests.len() {
            1 if overall.runner_up().is_some() => format!("It {}.", listed(&figures)),
            1 => format!("The fastest is {best}, which {}.", listed(&figures)),
            cases => format!("On average over {cases} cases the fastest is {best}, which {}.", listed(&figures)),
        }];
        let ties = choices::ties(record, overall);
        lines.extend((!ties.is_empty()).then(|| format!("It ties with {}.", listed(&ties))));
        let is_told = |next: &&Standing| next.choice.variant == BASELINE;
        lines.extend(
            overall
                .runner_up()
                .filter(|next| !is_told(next))
                .map(|next| format!("It leads {} by {}.", self.name(&next.choice, overall), next.lag.show())),
        );
        let floor =
            record.floor().and_then(|floor| Some((&record.variants[floor], self.speedup_of_best(overall, floor)?)));
        lines.extend(floor.map(|(floor, speedup)| match 1.0 / speedup.value {
            ..AT_FLOOR => format!("It has reached the floor, which {}.", floor.summary),
            distance => format!("It takes {} the time of the floor, which {}.", show_ratio(distance), floor.summary),
        }));
        lines
    }

    /// The combinations of parameters that are wrong, do not compile, or are another's code.
    fn tell_settings(&self) -> Vec<String> {
        let record = self.record;
        let tuned = || (0..record.variants.len()).filter(|&variant| record.variants[variant].has_params());
        let names = |is_named: &dyn Fn(usize) -> bool| {
            tuned()
                .filter(|&variant| is_named(variant))
                .map(|variant| record.variants[variant].name.clone())
                .collect::<Vec<_>>()
        };
        let fails_to_compile =
            |variant: usize| record.cases.iter().any(|case| case.results[variant].reason() == Some(DOES_NOT_COMPILE));
        let groups = [
            ("gave wrong results", names(&|variant| record.is_ever_wrong(variant))),
            ("did not compile", names(&fails_to_compile)),
        ];
        let told = groups.into_iter().filter(|(_, names)| !names.is_empty());
        let mut lines: Vec<String> =
            told.map(|(what, names)| format!("Left out, because they {what}: {}.", some_names(names))).collect();
        let built = tuned()
            .map(|variant| &record.variants[variant])
            .filter_map(|variant| Some((variant.stem(), &variant.kernel.as_ref()?.code)));
        let codes: Vec<_> = built.filter(|(_, code)| !code.is_empty()).collect();
        let distinct = codes.iter().collect::<IndexSet<_>>().len();
        lines.extend((distinct < codes.len()).then(|| {
            format!(
                "The {} give only {} of machine code, and each was timed once.",
                count(codes.len(), "setting"),
                count(distinct, "version")
            )
        }));
        lines
    }

    /// The facts behind the headline, a sentence each.
    pub(crate) fn reasons(&self) -> Vec<String> {
        let told =
            self.crossovers.iter().filter(|_| self.only_crossover().is_none() || self.leader_everywhere().is_some());
        let mut lines: Vec<String> = told.take(MOST_NAMED).map(|crossover| self.tell_crossover(crossover)).collect();
        let rest = self.crossovers.len().saturating_sub(MOST_NAMED);
        lines.extend((rest > 0).then(|| format!("answers.json has {}.", count(rest, "more crossover"))));
        let can_narrow =
            !self.record.definition.refine && self.crossovers.iter().any(|crossover| crossover.next.is_some());
        lines.extend(
            (can_narrow && self.record.definition.proposal.is_none())
                .then(|| "To narrow where the best changes, add --refine.".into()),
        );
        let is_aside = |overall: &&Ranking| self.record.definition.proposal.is_some() && !self.has_fair_figure(overall);
        lines.extend(
            self.overall.iter().filter(|overall| !is_aside(overall)).flat_map(|overall| self.tell_overall(overall)),
        );
        lines.extend(self.of_kernels.iter().filter(|ranking| ranking.standings.len() > 1).map(|ranking| {
            let kernel = self.record.variants[ranking.best().variant].stem();
            let ties = Some(choices::ties(self.record, ranking)).filter(|ties| !ties.is_empty());
            let ties = ties.map(|ties| format!(", in a tie with {}", listed(&ties))).unwrap_or_default();
            format!("Of the settings of {kernel}, the best is {}{ties}.", self.name(ranking.best(), ranking))
        }));
        lines.into_iter().chain(self.tell_settings()).collect()
    }

    /// The choices from the best overall down. Those that share one timing share a row.
    pub(crate) fn ranking_table(&self) -> Table {
        let record = self.record;
        let mut measures = vec![(TIME, format!("ns/{}", record.item))];
        measures.extend(record.clock.is_some().then(|| (CYCLES, format!("cycles/{}", record.item))));
        measures.extend(record.cases.iter().any(|case| case.bytes.is_some()).then(|| (THROUGHPUT, "bytes/s".into())));
        let mut rows = Vec::new();
        if let Some(overall) = &self.overall {
            for twins in overall.standings.chunk_by(|a, b| a.lag.value == b.lag.value) {
                let standing = &twins[0];
                let is_best = standing.choice == *overall.best();
                let figure = |(measure, _): &(&str, String)| {
                    self.measure(overall, &standing.choice, measure).map(format_number).unwrap_or_default()
                };
                let mut row =
                    vec![choices::describe(record, twins.iter().map(|twin| &twin.choice), overall).join("; ")];
                row.extend(measures.iter().map(figure));
                row.push(if is_best { String::new() } else { standing.lag.inverse().show() });
                row.push(
                    if is_best {
                        "best"
                    } else if standing.is_behind {
                        "behind"
                    } else {
                        "tie"
                    }
                    .into(),
                );
                rows.push(row);
            }
        }
        let cases = self.overall.as_ref().map_or(0, |overall| overall.contests.len());
        let title = if cases > 1 {
            format!("The ranking, by the geometric mean over {cases} cases")
        } else {
            "The ranking".into()
        };
        let header = ["Choice"]
            .into_iter()
            .chain(measures.iter().map(|(_, title)| &title[..]))
            .chain(["Speed beside the best", "Standing"]);
        Table::new(&title, header, rows)
    }

    /// The best on each input. It has no rows if there is only one.
    pub(crate) fn cases_table(&self) -> Table {
        let record = self.record;
        let axes = self.varying_inputs();
        let row = |(contest, ranking): (&Contest<'_>, &Ranking)| {
            let mut row: Vec<String> = axes
                .iter()
                .map(|axis| show_setting(&record.definition.words, axis, &contest.inputs.0[*axis]))
                .collect();
            let speedup = self.speedup_of_best(ranking, BASELINE).map(|speedup| speedup.show_value());
            row.extend([
                self.name(ranking.best(), ranking),
                speedup.unwrap_or_default(),
                choices::ties(record, ranking).join("; "),
            ]);
            row
        };
        let speedup = format!("Over {}", record.variants[BASELINE].name);
        let header = axes.iter().map(|axis| &axis[..]).chain(["Best", &speedup, "Ties with it"]);
        Table::new("The best in each case", header, self.swept().filter(|_| !axes.is_empty()).map(row))
    }

    /// `answers.json`
    pub(super) fn to_json(&self) -> serde_json::Result<String> {
        let settings = |case: &Case| -> Value {
            let value = |setting: &Setting| match setting.number() {
                Some(number) if number.fract() == 0.0 && number.abs() < 9e15 => json!(number as i64),
                _ => json!(setting),
            };
            case.0.iter().map(|(name, setting)| (name.clone(), value(setting))).collect()
        };
        let choice = |choice: &Choice| json!({ "variant": self.record.variants[choice.variant].stem(), "params": settings(&choice.settings(self.record)) });
        let best = |(inputs, ranking): (&Case, &Ranking)| {
            let mut entry = choice(ranking.best());
            entry["where"] = settings(inputs);
            entry["ties"] = ranking.leaders().skip(1).map(choice).collect();
            entry
        };
        let crossover = |found: &Crossover| {
            let (from, to) = (choice(&found.from), choice(&found.to));
            json!({ "axis": found.axis, "where": settings(&found.inputs), "from": from, "to": to, "low": found.low, "high": found.high })
        };
        let everywhere = Case::default();
        let each = self
            .contests
            .iter()
            .map(|contest| &contest.inputs)
            .zip(&self.rankings)
            .filter(|(inputs, _)| **inputs != everywhere);
        let all: Vec<Value> = self.overall.iter().map(|overall| (&everywhere, overall)).chain(each).map(best).collect();
        let crossovers: Vec<Value> = self.crossovers.iter().map(crossover).collect();
        Ok(serde_json::to_string_pretty(&json!({ "best": all, "crossovers": crossovers }))? + "\n")
    }
}
