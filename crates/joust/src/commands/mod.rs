//! One module for each command.

pub mod board;
pub mod bot;
pub mod cache;
pub mod calibrate;
pub mod commit;
pub mod demo;
pub mod doctor;
pub mod enter;
pub mod entries;
pub mod eval;
pub mod export;
pub mod info;
pub mod init;
pub mod kata;
pub mod king;
pub mod lane;
pub mod leaderboard;
pub mod manual;
pub mod mine;
pub mod pack;
pub mod parity;
pub mod pool;
pub mod problems;
pub mod recheck;
pub mod review;
pub mod rewards;
pub mod room;
pub mod round;
pub mod run;
pub mod seal;
pub mod serve;
pub mod shard;
pub mod simulate;
pub mod solve;
pub mod submission;
pub mod submit;
pub mod upkeep;
pub mod validate;
pub mod verify;
pub mod worker;

use joust_core::Result;

use crate::{
    Exit,
    cli::{Command, Global},
};

pub fn run(global: &Global, command: Command) -> Result<Exit> {
    match command {
        Command::Demo(demo) => demo.run(global),
        Command::Init(init) => init.run(global),
        Command::Doctor(doctor) => Ok(doctor.run(global)),
        Command::Pool(pool) => pool.run(global),
        Command::King(king) => king.run(global),
        Command::Enter(enter) => enter.run(global),
        Command::Round(round) => round.run(global),
        Command::Bot(bot) => bot.run(global),
        Command::Worker(worker) => worker.run(global),
        Command::Status(status) => status.run(global),
        Command::Backup(backup) => backup.run(global),
        Command::Restore(restore) => restore.run(global),
        Command::Gc(gc) => gc.run(global),
        Command::Completions(completions) => Ok(completions.run()),
        Command::Manual(manual) => manual.run(),
        Command::Serve(serve) => serve.run(global),
        Command::Room(room) => room.run(global),
        Command::Seal(seal) => seal.run(global),
        Command::Board(board) => board.run(global),
        Command::Lane(lane) => lane.run(global),
        Command::Calibrate(calibrate) => calibrate.run(global),
        Command::Pack(pack) => pack.run(global),
        Command::Run(run) => run.run(global),
        Command::Eval(eval) => eval.run(global),
        Command::Validate(validate) => validate.run(global),
        Command::Entries(entries) => entries.run(global),
        Command::Withdraw(withdraw) => withdraw.run(global),
        Command::Simulate(simulate) => simulate.run(global),
        Command::Rewards(rewards) => rewards.run(global),
        Command::Hash(hash) => hash.run(global),
        Command::Commit(commit) => commit.run(global),
        Command::Leaderboard(leaderboard) => leaderboard.run(global),
        Command::Parity(parity) => parity.run(global),
        Command::Export(export) => export.run(global),
        Command::Shard(shard) => shard.run(global),
        Command::Problems(problems) => problems.run(global),
        Command::Info(info) => info.run(global),
        Command::Cache(cache) => cache.run(global),
        Command::Submit(submit) => submit.run(global),
        Command::Mine(mine) => mine.run(global),
        Command::Solve(solve) => solve.run(global),
        Command::Review(review) => review.run(global),
        Command::Submission(submission) => submission.run(global),
        Command::Verify(verify) => verify.run(global),
        Command::Regrade(recheck) => recheck.regrade(global),
        Command::Replay(recheck) => recheck.replay(global),
    }
}
