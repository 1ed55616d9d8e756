//! The files that an arena's repository needs: its guides, and the means to run its bot.

use std::collections::BTreeSet;
use std::path::PathBuf;

use fs_err as fs;
use joust_core::rewards::Scheme;
use joust_core::rule::Rule;
use joust_core::{LaneName, Result, text};
use joust_engine::{Arena, Config, Lane};
use joust_forge::{Kind, Repo};
use toml::Value;

use crate::labels::Labels;
use crate::{Settings, labels};

const TOKEN: &str = "JOUST_FORGE_TOKEN";

/// What runs the bot.
#[derive(Clone, Copy)]
pub enum Launcher {
    Systemd,
    Actions,
}

fn fill(template: &str, fields: &[(&str, &str)]) -> String {
    fields.iter().fold(template.to_owned(), |text, (name, value)| {
        text.replace(&format!("{{{{{name}}}}}"), value)
    })
}

/// `[forge]` and `[bot]`, for the end of `joust.toml`. `gitea` is that forge's address.
pub fn tables(repo: &str, gitea: Option<&str>) -> Result<String> {
    let kind = gitea
        .map(|url| format!("kind = \"gitea\"\napi_url = {}\n", Value::from(url)))
        .unwrap_or_default();
    let forge = format!("{kind}repo = \"{}\"\ntoken_env = \"{TOKEN}\"\n", repo.parse::<Repo>()?);
    joust_core::settings::typed::<joust_forge::Settings>(
        joust_core::settings::parse(&forge)?,
        "--gitea",
    )?;
    Ok(format!(
        "[forge]\n{forge}\n[bot]\npoll_seconds = 60\n# To be woken by signed webhooks too:\n# listen = \"127.0.0.1:8084\"\n"
    ))
}

/// Gives the files that it wrote. One that is there is left as it is.
pub fn write(
    lanes: &[Lane],
    is_gitea: bool,
    launcher: Option<Launcher>,
    labels: fn(&Config, &LaneName) -> Result<Labels>,
) -> Result<Vec<PathBuf>> {
    let Arena { root, config, .. } = &*lanes[0].arena;
    let is_gitea = is_gitea || config.forge.as_ref().is_some_and(|forge| forge.kind == Kind::Gitea);
    let lanes = lanes
        .iter()
        .map(|lane| lane_guide(lane, labels(config, &lane.name)?))
        .collect::<Result<String>>()?;
    let title = root.file_name().unwrap_or_default().to_string_lossy();
    let template = if is_gitea {
        ".gitea/pull_request_template.md"
    } else {
        ".github/pull_request_template.md"
    };
    let mut files = vec![
        ("README.md", fill(include_str!("../templates/README.md"), &[("title", &title)])),
        (
            "CONTRIBUTING.md",
            fill(include_str!("../templates/CONTRIBUTING.md"), &[("lanes", &lanes)]),
        ),
        (template, include_str!("../templates/pull_request_template.md").to_owned()),
    ];
    let token = config.forge.as_ref().and_then(|forge| forge.token_variable()).unwrap_or(TOKEN);
    let models = config
        .lanes
        .values()
        .flat_map(|lane| lane.model.iter().chain(&lane.judge))
        .chain(&config.model);
    let mut keys: BTreeSet<_> = models.filter_map(|model| model.key_env.clone()).collect();
    let bot = Settings::of(config)?;
    keys.extend(bot.app_id.map(|_| bot.app_key_env));
    match launcher {
        None => {}
        Some(Launcher::Systemd) => {
            // In a unit, `%` starts a specifier and `$` a variable.
            let word = |path: &std::path::Path| {
                format!("{:?}", path.to_string_lossy()).replace('%', "%%").replace('$', "$$")
            };
            let secrets =
                Vec::from_iter([token].into_iter().chain(keys.iter().map(String::as_str)))
                    .join(", ");
            let environment = root.join(".joust/bot.env").display().to_string().replace('%', "%%");
            let fields = [
                ("joust", &*word(&std::env::current_exe()?)),
                ("arena", &word(root)),
                ("environment", &environment),
                ("secrets", &secrets),
            ];
            files.push((
                ".joust/joust-bot.service",
                fill(include_str!("../templates/joust-bot.service"), &fields),
            ));
        }
        Some(Launcher::Actions) => {
            let own = format!("          {token}: ${{{{ secrets.{TOKEN} || github.token }}}}\n");
            let secrets: String = [own]
                .into_iter()
                .chain(
                    keys.iter().map(|key| format!("          {key}: ${{{{ secrets.{key} }}}}\n")),
                )
                .collect();
            files.push((
                ".github/workflows/joust.yml",
                fill(include_str!("../templates/workflow.yml"), &[("secrets", &secrets)]),
            ));
        }
    }
    let mut wrote = Vec::new();
    for (name, text) in files {
        let path = root.join(name);
        let folder = path.parent().unwrap_or(root);
        fs::create_dir_all(folder)?;
        if !fs::read_dir(folder)?.flatten().any(|there| {
            there.file_name().eq_ignore_ascii_case(path.file_name().unwrap_or_default())
        }) {
            fs::write(&path, text)?;
            wrote.push(name.into());
        }
    }
    Ok(wrote)
}

fn lane_guide(lane: &Lane, labels: Labels) -> Result<String> {
    let config = lane.config();
    let limits = lane.config().limits;
    let rule = match lane.rule()? {
        Rule::Sequential(rule) => format!(
            "Problems are added until the entry is proven better than the king, or is given up. One that is no better is crowned at most {} of the time, and each further attempt needs more proof.",
            text::percent(rule.false_crown_rate)
        ),
        other => format!(
            "The `{}` rule compares the entry with the king on one sample of problems.",
            other.name()
        ),
    };
    let rewards = match config.rewards.scheme {
        Scheme::MarginalGain => {
            "A crown earns its score, and a multiple of its gain over the king."
        }
        Scheme::Tiers => "A crown earns by the tier that its win reaches.",
    };
    let labels = labels::all(labels, lane);
    let own = if config.submissions.is_by_id() { "<login>-YYYYMMDD-NN" } else { "<login>" };
    Ok(fill(
        include_str!("../templates/lane.md"),
        &[
            ("name", lane.name.as_str()),
            ("pack", &lane.pack.info().id.name),
            ("folder", &format!("{}/{own}/", config.submissions.parent(&lane.name).display())),
            ("model", lane.model().map_or("none", |model| &model.name)),
            (
                "limits",
                &format!(
                    "{} s, {} model calls, {} output tokens and {} MB, with no network",
                    limits.seconds, limits.calls, limits.output_tokens, limits.memory_mb
                ),
            ),
            ("cron", &config.cron.line),
            ("rule", &rule),
            ("rewards", rewards),
            (
                "labels",
                &String::from_iter(
                    labels
                        .iter()
                        .map(|label| format!("| `{}` | {} |\n", label.name, label.description)),
                ),
            ),
        ],
    ))
}
