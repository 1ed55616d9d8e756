//! The texts from which imagent draws its problems. With them, joust draws the same ones.

use joust_image::Seeds;

pub const SEEDS: Seeds = Seeds {
    challenge: "imagent-challenge-v1",
    roll: "imagent-problems-v1.0.0",
    first_shown: "imagent-slot-v1",
};

#[cfg(test)]
mod tests {
    use super::*;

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
            let key = SEEDS.problem(joust_image::PRACTICE, index);
            assert_eq!((key.problem_id.as_str(), SEEDS.is_challenger_first(&key)), (id, is_first));
            assert!(key.prompt.contains(words), "{}", key.prompt);
            let wanted = key.requirements;
            assert_eq!(
                [wanted.objects.len(), wanted.relations.len(), wanted.questions.len()],
                counts,
                "{id}"
            );
        }
    }
}
