//! Tells apart the trials of one bundle on one problem, which must not share their luck.

/// What a trial was run for.
#[derive(Clone, Debug, PartialEq)]
pub enum Occasion {
    Round(u32),
    /// A king's trials under `ranked`, which every round and exhibition of its reign shares.
    Reign,
    /// By its name.
    Exhibition(String),
    /// By a random name, so that it always runs afresh.
    Practice(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Replica {
    pub occasion: Occasion,
    /// Which of the occasion's runs on the problem it is, from 0.
    pub run: usize,
}

impl Occasion {
    pub fn replica(&self, run: usize) -> Replica {
        Replica { occasion: self.clone(), run }
    }
}

impl Replica {
    pub fn is_practice(&self) -> bool {
        matches!(self.occasion, Occasion::Practice(_))
    }

    /// It is part of a step's key and of a room's statement, so it cannot change.
    pub fn label(&self) -> String {
        let run = self.run;
        match &self.occasion {
            Occasion::Round(round) => format!("round {round}, replica {run}"),
            Occasion::Reign => format!("king, replica {run}"),
            Occasion::Exhibition(name) => format!("{name}, replica {run}"),
            Occasion::Practice(name) => format!("practice {name}, replica {run}"),
        }
    }
}
