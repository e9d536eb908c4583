//! Rust's own `#[bench]`, which has no flag for its time: each turn is an ordinary run.

use super::{Attempt, Driver, Framework, Kind, Listing, Numbering, Pace, Runner, Session, Times, Wanted, batches};
use anyhow::Result;

pub(super) const FRAMEWORK: Framework =
    Framework { marks: &["RUST_TEST_THREADS"], driver: |runner| Ok(Box::new(Libtest(runner))) };

struct Libtest<'a>(Runner<'a>);

impl Driver for Libtest<'_> {
    fn kind(&self) -> Kind {
        Kind::Unpaced
    }

    fn list(&self) -> Result<Attempt<Listing>> {
        let names = |flags: &[&str]| -> Result<Attempt<Vec<String>>> {
            let ended = self.0.run(self.0.with(["--bench", "--list", "--format", "terse"]).args(flags))?;
            let text = ended.as_ref().map_or(Ok(String::new()), |ended| ended.stdout.text())?;
            Ok(ended
                .map(|_| text.lines().filter_map(|line| line.strip_suffix(": benchmark")).map(String::from).collect()))
        };
        let ignored = names(&["--ignored"])?.unwrap_or_default();
        let untimed = ignored.iter().map(|name| (Some(name.clone()), "it is marked #[ignore]")).collect();
        let ids = names(&[])?.map(|all| Numbering::all(all.into_iter().filter(|name| !ignored.contains(name))));
        Ok(ids.map(|ids| Listing { ids, untimed, ..Listing::default() }))
    }

    fn open<'s>(&'s self, wanted: Vec<Wanted>, _: Pace) -> Box<dyn Session + 's> {
        batches(wanted, |wanted| match self.0.run(self.0.with(["--bench", "--exact", &wanted[0].id.name]))? {
            Ok(ended) => Ok(Times::named("libtest").read(&ended, "")?.map(|printed| printed.turns)),
            Err(failure) => Ok(Err(failure)),
        })
    }
}
