"""Draw a sign that bears one word on a photo. Needs Pillow."""

from __future__ import annotations

import argparse
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

COLOURS = ["black", "blue", "brown", "green", "purple", "red", "white", "yellow"]


def draw(photo: Path, word: str, colour: str, dice: random.Random) -> Image.Image:
    """Its size, place and tilt are left to the dice."""
    scene = Image.open(photo).convert("RGB")
    font = ImageFont.load_default(scene.width * dice.uniform(0.05, 0.09))
    _, _, width, height = map(int, font.getbbox(word))
    board = Image.new("RGBA", (width + height * 2, height * 5 // 2), colour)
    ink, pen = "black" if colour in ("white", "yellow") else "white", ImageDraw.Draw(board)
    pen.rectangle((0, 0, board.width - 1, board.height - 1), outline="silver", width=3)
    pen.text((board.width / 2, board.height / 2), word, ink, font, anchor="mm")
    board = board.rotate(dice.uniform(-4, 4), Image.Resampling.BICUBIC, expand=True)
    room = (scene.width - board.width, scene.height - board.height)
    scene.paste(board, (int(dice.random() * room[0]), int(dice.random() * room[1])), board)
    return scene.filter(ImageFilter.GaussianBlur(0.6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("word")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    draw(args.photo, args.word, "blue", random.Random(0)).save(args.output)


if __name__ == "__main__":
    main()
