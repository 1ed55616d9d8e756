"""The image baseline: one generation, from the prompt as it is."""

import base64
import json
import urllib.request
from typing import Any


class Sketcher:
    def setup(self, config: dict[str, Any], workdir: str) -> None:
        pass

    def generate(self, case: dict[str, Any]) -> dict[str, Any]:
        body = json.dumps({"prompt": case["prompt"]}).encode()
        with urllib.request.urlopen(case["inference_api"], body) as response:
            [image] = json.load(response)["data"]
        return {"image_bytes": base64.b64decode(image["b64_json"])}
