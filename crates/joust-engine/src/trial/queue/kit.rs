//! A kit is as much of an arena as a worker needs: one lane's settings, and the files that they name.

use std::path::Path;

use fs_err as fs;
use joust_core::{Error, File, Files, RelPath, Result};
use joust_pack::{external, python};
use joust_sandbox::tree;
use toml::{Table, Value};

use crate::arena::{Config, Lane};

const MOST_BYTES: usize = 256 << 20;

pub fn pack(lane: &Lane) -> Result<Vec<u8>> {
    let root = &lane.arena.root;
    let pack = &lane.config().pack;
    let mut files = Files::new();
    let mut all = lane.arena.config.table.clone();
    let mut own = all["lanes"][lane.name.as_str()].as_table().cloned().unwrap_or_default();
    all.retain(|key, _| ["model", "sandbox"].contains(&key));
    own.retain(|key, _| ["pack", "score", "model", "judge", "image_model", pack].contains(&key));

    let mut named = vec![python::PINS];
    own.get(pack).iter().for_each(|settings| texts(settings, &mut named));
    for path in named.into_iter().filter_map(|text| text.parse::<RelPath>().ok()) {
        if !path.as_str().starts_with(".joust") && root.join(&path).is_file() {
            files
                .extend(tree::read(&fs::canonicalize(root.join(&path))?)?.map(|file| (path, file)));
        }
    }
    // These may lie outside the arena.
    let models = all.iter_mut().chain(&mut own).filter_map(|(_, table)| table.get_mut("replay"));
    for (number, recording) in models.enumerate() {
        let name = format!("kit/{number}.jsonl");
        let path = root.join(recording.as_str().unwrap_or_default());
        files.insert(name.parse()?, File::plain(fs::read(path)?));
        *recording = name.into();
    }
    if external::is_path(pack) {
        for (path, file) in external::read_files(&root.join(pack))? {
            files.insert(format!("kit/pack/{path}").parse()?, file);
        }
        own.insert("pack".into(), "kit/pack".into());
    }
    all.insert("lanes".into(), Table::from_iter([(lane.name.to_string(), own.into())]).into());
    files.insert(RelPath::known(Config::FILE), File::plain(all.to_string()));
    let kit = Some(postcard::to_stdvec(&files).expect("files serialise"));
    kit.filter(|kit| kit.len() <= MOST_BYTES).ok_or_else(|| {
        lane.about(Error::input(
            "the files that its settings name are over 256 MB",
            "put them on each worker, and name them by a full path",
        ))
    })
}

fn texts<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.extend(text.split_whitespace().chain([text.as_str()])),
        Value::Array(items) => items.iter().for_each(|item| texts(item, found)),
        Value::Table(table) => table.values().for_each(|item| texts(item, found)),
        _ => {}
    }
}

pub fn unpack(kit: &[u8], folder: &Path) -> Result<()> {
    let files = postcard::from_bytes(kit)
        .map_err(|_| Error::machine("the job's kit is damaged", "run it again"))?;
    Ok(tree::write_all(folder, &files)?)
}
