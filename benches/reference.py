"""What sentence-transformers makes of some texts, for `lore` to be compared with.

reference.py fixture           prints tests/integration/fixtures/embeddings.json
reference.py time DIR FILE     prints how many of FILE's lines the model in DIR embeds in a second, once loaded
"""

import json
import sys
import time
from pathlib import Path

from sentence_transformers import SentenceTransformer

MODELS = ["ibm-granite/granite-embedding-107m-multilingual", "sentence-transformers/all-MiniLM-L6-v2"]
TEXTS = [
    "The ferry is cancelled whenever the wind passes force eight.",
    "大风天渡轮还开吗？第12条：ＡＢＣ，１２３。",
    "  spaces   at both ends,\ta tab\nand a new line  ",
    "a literal <s> and </s>, <mask> or [SEP] [MASK] in the text",
    "Ünïcödé: e\u0301 ﬁ ½ ™ Straße İstanbul ΟΔΟΣ",
    "zero\u200bwidth, soft\u00adhyphen, no\u00a0break, a \x07 bell",
    "🙂 👩\u200d👩\u200d👧 𓀀𓀁 \ue000",
    "fn max_retry_count() -> Option<u32> { Some(3) } // https://example.com/a?b=c#d",
    "مَرْحَبًا بالعالم שָׁלוֹם ภาษาไทยไม่มีช่องว่าง 한국어 がぎぐ",
    "x" * 150,
    "",
    "Each berth is inspected twice a year. " * 80,
]


def fixture() -> None:
    models = {}
    for name in MODELS:
        model = SentenceTransformer(name, device="cpu").float()
        tokens = [model.tokenizer(text.strip(), truncation=True, max_length=model.max_seq_length) for text in TEXTS]
        vectors = model.encode(TEXTS, normalize_embeddings=True)
        models[name] = [
            {"tokens": own["input_ids"], "vector": [round(1000 * float(number)) for number in vector]}
            for own, vector in zip(tokens, vectors, strict=True)
        ]
    print(json.dumps({"texts": TEXTS, "models": models}, separators=(",", ":")))


def texts_a_second(folder: str, file: str) -> float:
    model, texts = SentenceTransformer(folder, device="cpu"), Path(file).read_text().splitlines()
    start = time.perf_counter()
    model.encode(texts)
    return len(texts) / (time.perf_counter() - start)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fixture"]:
            fixture()
        case ["time", folder, file]:
            print(texts_a_second(folder, file))
        case _:
            sys.exit(__doc__)
