"""The real weights: SmolLM2-135M-Instruct by Hugging Face, under the Apache 2.0 licence."""

from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetch() -> str:
    """The path of the weights, beside their config. Both go to the Hugging Face cache once."""
    hf_hub_download(MODEL, "config.json")
    return str(hf_hub_download(MODEL, "model.safetensors"))


if __name__ == "__main__":
    print(fetch())
