//! Problems, made from a challenge id. Anyone can repeat the draw with SHA-256 alone.

use joust_core::Digest;
use joust_pack::{Generator, Problem};

use crate::{
    ImagePack,
    colour::COLOURS,
    key::{self, Expect, Key, Object, Origin, Placement, Question, Relation, Requirements, Words},
};

const PRACTICE: &str = "00000000000000000000000000000000";
const OBJECTS: [&str; 37] = [
    "airplane",
    "apple",
    "backpack",
    "banana",
    "bear",
    "bench",
    "bicycle",
    "bird",
    "boat",
    "book",
    "bottle",
    "bowl",
    "bus",
    "cake",
    "car",
    "cat",
    "chair",
    "clock",
    "cup",
    "dog",
    "donut",
    "elephant",
    "fork",
    "giraffe",
    "horse",
    "keyboard",
    "kite",
    "laptop",
    "pizza",
    "sandwich",
    "suitcase",
    "teddy bear",
    "train",
    "truck",
    "umbrella",
    "vase",
    "zebra",
];
const COUNTS: [(usize, &str); 3] = [(2, "two"), (3, "three"), (4, "four")];
const RELATIONS: [Relation; 4] =
    [Relation::LeftOf, Relation::RightOf, Relation::Above, Relation::Below];
const TEXTURES: [&str; 6] = ["fluffy", "glass", "leather", "metallic", "plastic", "wooden"];
const SHAPES: [&str; 6] = ["cubic", "cylindrical", "oval", "rectangular", "round", "square"];
const SETTINGS: [&str; 6] = [
    "on a beach",
    "on a city street",
    "in a forest",
    "in a kitchen",
    "in a park",
    "in a photo studio",
];
const WORDS: [&str; 22] = [
    "ALMOND", "BANQUET", "BLOSSOM", "CASTLE", "CHAPEL", "DRAGON", "FALCON", "FERRY", "GRANITE",
    "HERALD", "JOURNEY", "KNIGHT", "LAUNDRY", "MUSEUM", "NORTH", "PAVILION", "QUARRY", "SADDLE",
    "THISTLE", "TOWER", "VINEYARD", "WORKSHOP",
];

type Family = fn(&Dice, &mut Requirements) -> String;
/// Each with its task and the benchmark that it follows.
const FAMILIES: [(&str, &str, Family); 7] = [
    ("geneval_count", "geneval", count),
    ("geneval_color", "geneval", colour),
    ("geneval_position", "geneval", position),
    ("compbench_attribute", "t2i_compbench", attribute),
    ("compbench_spatial", "t2i_compbench", spatial),
    ("text_render", "text_rendering", sign),
    ("dense", "dpg_bench", dense),
];

struct Dice {
    seed: Digest,
    /// `<task>:<index>`
    problem: String,
}

impl Dice {
    fn roll(&self, label: &str) -> [u8; 32] {
        Digest::of([&self.seed.0[..], b"imagent-problems-v1.0.0", label.as_bytes()].join(&0)).0
    }

    fn pick<T: Copy>(&self, field: &str, list: &[T]) -> T {
        let rolled = self.roll(&format!("{}:{field}", self.problem));
        list[(u64::from_be_bytes(*rolled.first_chunk().expect("it has 32 bytes"))
            % list.len() as u64) as usize]
    }

    fn distinct<const N: usize>(&self, field: &str, list: &[&'static str]) -> [&'static str; N] {
        let (mut chosen, mut attempt) = (Vec::new(), 0);
        while chosen.len() < N {
            let drawn = self.pick(&format!("{field}:{}:{attempt}", chosen.len()), list);
            chosen.extend((!chosen.contains(&drawn)).then_some(drawn));
            attempt += 1;
        }
        chosen.try_into().expect("there are N")
    }
}

impl Requirements {
    fn object(&mut self, name: &str, count: usize, colour: Option<&str>) {
        self.objects.push(Object {
            name: name.to_owned(),
            count: Some(count),
            color: colour.map(str::to_owned),
            weight: 1.0,
        });
    }

    /// Gives the relation in words.
    fn relate(&mut self, dice: &Dice, subject: &str, object: &str) -> &'static str {
        let relation = dice.pick("relation", &RELATIONS);
        self.relations.push(Placement {
            subject: subject.to_owned(),
            relation,
            object: object.to_owned(),
            weight: 1.0,
        });
        relation.words()
    }

    /// Each question depends on the one before it.
    fn ask<const N: usize>(&mut self, texts: [String; N]) {
        let mut depends_on = None;
        for text in texts {
            let id = format!("q{}", self.questions.len() + 1);
            self.questions.push(Question {
                depends_on: depends_on.replace(id.clone()),
                id,
                text,
                expect: Expect::Yes,
                weight: 1.0,
            });
        }
    }

    fn ask_quality(&mut self, name: &str, quality: &str) {
        self.ask([
            format!("Is there {} in the image?", a(name)),
            format!("Is the {name} {quality}?"),
        ]);
    }

    /// Gives the setting in words.
    fn set(&mut self, dice: &Dice) -> &'static str {
        let setting = dice.pick("setting", &SETTINGS);
        self.ask([format!("Is the scene {setting}?")]);
        setting
    }
}

fn a(words: &str) -> String {
    format!("{} {words}", if words.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" })
}

fn plural(name: &str) -> String {
    format!("{name}{}", if name.ends_with('s') || name.ends_with("ch") { "es" } else { "s" })
}

fn count(dice: &Dice, needs: &mut Requirements) -> String {
    let (name, (count, word)) = (dice.pick("object", &OBJECTS), dice.pick("count", &COUNTS));
    needs.object(name, count, None);
    format!("Photograph of exactly {word} {}.", plural(name))
}

fn colour(dice: &Dice, needs: &mut Requirements) -> String {
    let (names, colours) =
        (dice.distinct::<2>("object", &OBJECTS), dice.distinct::<2>("color", &COLOURS));
    let [first, second] = [0, 1].map(|place| {
        needs.object(names[place], 1, Some(colours[place]));
        a(&format!("{} {}", colours[place], names[place]))
    });
    format!("Photograph of {first} with {second}.")
}

fn position(dice: &Dice, needs: &mut Requirements) -> String {
    let [first, second] = dice.distinct("object", &OBJECTS);
    [first, second].into_iter().for_each(|name| needs.object(name, 1, None));
    format!("Photograph of {} {} {}.", a(first), needs.relate(dice, first, second), a(second))
}

fn attribute(dice: &Dice, needs: &mut Requirements) -> String {
    let (names, qualities) = (
        dice.distinct::<2>("object", &OBJECTS),
        [dice.pick("texture", &TEXTURES), dice.pick("shape", &SHAPES)],
    );
    let [first, second] = [0, 1].map(|place| {
        needs.object(names[place], 1, None);
        needs.ask_quality(names[place], qualities[place]);
        a(&format!("{} {}", qualities[place], names[place]))
    });
    format!("Photograph of {first} with {second}.")
}

fn spatial(dice: &Dice, needs: &mut Requirements) -> String {
    let ([first, second], colour) =
        (dice.distinct("object", &OBJECTS), dice.pick("color", &COLOURS));
    needs.object(first, 1, Some(colour));
    needs.object(second, 1, None);
    format!(
        "Photograph of {} {first} {} {}, {}.",
        a(colour),
        needs.relate(dice, first, second),
        a(second),
        needs.set(dice)
    )
}

fn sign(dice: &Dice, needs: &mut Requirements) -> String {
    let (word, colour) = (dice.pick("word", &WORDS), dice.pick("color", &COLOURS));
    needs.text.push(Words { value: word.to_owned(), weight: 3.0, ..Words::default() });
    needs.ask(
        ["Is there a sign in the image?", "Does the sign bear a single word, written once?"]
            .map(str::to_owned),
    );
    format!("Photograph of {} sign that bears the one word \"{word}\".", a(colour))
}

fn dense(dice: &Dice, needs: &mut Requirements) -> String {
    let ([first, second, third, fourth], [near, far]) =
        (dice.distinct("object", &OBJECTS), dice.distinct("color", &COLOURS));
    let (texture, (count, word)) = (dice.pick("texture", &TEXTURES), dice.pick("count", &COUNTS));
    for (name, count, colour) in
        [(first, 1, Some(near)), (second, 1, None), (third, count, None), (fourth, 1, Some(far))]
    {
        needs.object(name, count, colour);
    }
    let (setting, relation) = (needs.set(dice), needs.relate(dice, first, second));
    needs.ask_quality(second, texture);
    format!(
        "Photograph of {} {first} {relation} {} {second}, with exactly {word} {} and {} {fourth}, {setting}.",
        a(near),
        a(texture),
        plural(third),
        a(far)
    )
}

pub fn problem(challenge: &str, index: usize) -> Key {
    let (task, source, family) = FAMILIES[index % FAMILIES.len()];
    let dice = Dice {
        seed: Digest::of(format!("imagent-challenge-v1:{challenge}")),
        problem: format!("{task}:{index}"),
    };
    let (mut requirements, tag) =
        (Requirements::default(), hex::encode(&dice.roll(&format!("id:{}", dice.problem))[..4]));
    Key {
        version: key::VERSION.to_owned(),
        problem_id: format!("{}-{tag}", slot(index)).parse().expect("it is a valid id"),
        prompt: family(&dice, &mut requirements),
        source: source.to_owned(),
        task: task.to_owned(),
        requirements,
        origin: Some(Origin { challenge: challenge.to_owned(), index }),
    }
}

fn slot(index: usize) -> String {
    format!("{}-{index:02}", FAMILIES[index % FAMILIES.len()].0.replace('_', "-"))
}

/// Three of each family, the same in every arena.
pub fn practice_pool() -> Vec<Problem> {
    Vec::from_iter((0..3 * FAMILIES.len()).map(|index| problem(PRACTICE, index).into_problem()))
}

impl Generator for ImagePack {
    fn slots(&self, count: usize) -> Vec<Problem> {
        let unnamed = |(problem, index)| Problem {
            id: slot(index).parse().expect("it is a valid id"),
            ..problem
        };
        self.challenge(PRACTICE, count).into_iter().zip(0..).map(unnamed).collect()
    }

    fn challenge(&self, id: &str, count: usize) -> Vec<Problem> {
        Vec::from_iter((0..count).map(|index| problem(id, index).into_problem()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::is_challenger_first;

    #[test]
    fn the_draw_is_imagents() {
        let due = [
            ("geneval-count-00-f49e4289", true, "exactly three trains", [1, 0, 0]),
            ("geneval-color-01-e500a23a", false, "a white bear with a purple train", [2, 0, 0]),
            ("geneval-position-02-bce2a1d8", false, "a cake to the left of a book", [2, 1, 0]),
            (
                "compbench-attribute-03-cfc57be8",
                true,
                "a wooden suitcase with an oval bowl",
                [2, 0, 4],
            ),
            (
                "compbench-spatial-04-383e36ee",
                true,
                "a yellow teddy bear below an apple, in a photo studio",
                [2, 1, 1],
            ),
            ("text-render-05-a6d5a061", false, "a purple sign", [0, 0, 2]),
            (
                "dense-06-12cb7696",
                true,
                "a red elephant below a metallic kite, with exactly four bananas and a blue bicycle, in a kitchen",
                [4, 1, 3],
            ),
        ];
        for (index, (id, is_first, words, counts)) in due.into_iter().enumerate() {
            let key = problem(PRACTICE, index);
            assert_eq!((key.problem_id.as_str(), is_challenger_first(&key)), (id, is_first));
            assert!(key.prompt.contains(words), "{}", key.prompt);
            let Requirements { objects, relations, questions, .. } = key.requirements;
            assert_eq!([objects.len(), relations.len(), questions.len()], counts, "{id}");
        }
    }

    #[test]
    fn prompts_are_english() {
        for prompt in (0..2000).map(|index| problem("any", index).prompt) {
            let flaws = [" a a", " a e", " a o", " a u", "buss", "chs"];
            assert!(!flaws.iter().any(|flaw| prompt.contains(flaw)), "{prompt}");
        }
    }
}
