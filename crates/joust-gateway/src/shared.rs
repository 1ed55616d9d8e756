//! Replies that agents on one problem share: the nth time that each sends a request, all get the
//! same reply, and the provider is asked once.
//!
//! To each agent a shared reply is still a fresh draw from the model. So that nobody can choose what
//! the others get, a reply is read to its end even if the agent that asked first hangs up.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use joust_core::Digest;

use crate::dialect::Dialect;
use crate::tape::{Role, Tape};

/// Trials begin in the order of their problems, so only the latest can have more to come.
const IDLE_TABLES: usize = 4;

/// By the place in the draw that each is for, oldest first.
#[derive(Default)]
pub struct Tables(Mutex<VecDeque<(Digest, Arc<Mutex<Table>>)>>);

#[derive(Default)]
struct Table {
    tapes: HashMap<Question, Vec<Arc<Tape>>>,
    /// How many of a question's tapes an agent has had. A trial that is run again counts on, and so
    /// is not given the replies that disturbed it.
    heard: HashMap<(Digest, Question), usize>,
}

/// All that decides what is sent to the provider.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    pub model: String,
    pub request: Digest,
    pub dialect: Dialect,
    pub stream: bool,
}

/// One agent's seat at a table.
#[derive(Clone)]
pub struct Seat {
    table: Arc<Mutex<Table>>,
    agent: Digest,
}

impl Tables {
    pub fn seat(&self, place: Digest, agent: Digest) -> Seat {
        let mut tables = self.0.lock().expect("nothing panics under the lock");
        let known = tables.iter().position(|(known, _)| *known == place);
        let table = known
            .and_then(|index| tables.remove(index))
            .map(|(_, table)| table)
            .unwrap_or_default();
        let mut later = tables.len();
        tables.retain(|(_, table)| {
            later -= 1;
            later < IDLE_TABLES || Arc::strong_count(table) > 1
        });
        tables.push_back((place, table.clone()));
        Seat { table, agent }
    }
}

impl Seat {
    /// An attempt that has failed is passed over, as the provider may have recovered since.
    pub fn ask(&self, question: &Question) -> Role {
        let mut table = self.table.lock().expect("nothing panics under the lock");
        let Table { tapes, heard } = &mut *table;
        let tapes = tapes.entry(question.clone()).or_default();
        let heard = heard.entry((self.agent, question.clone())).or_default();
        *heard += tapes[*heard..].iter().take_while(|tape| tape.is_spoiled()).count() + 1;
        match tapes.get(*heard - 1) {
            Some(tape) => Role::following(tape.clone()),
            None => {
                let tape = Arc::<Tape>::default();
                tapes.push(tape.clone());
                Role::leading(tape)
            }
        }
    }
}
