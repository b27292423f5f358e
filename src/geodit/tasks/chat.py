"""The chat templates of instruction-tuned backbones. The image opens the user's turn, as in LLaDA-V."""

from typing import Literal, NamedTuple

Chat = Literal["llada", "llada-v", "chatml"]


class Template(NamedTuple):
    """What stands before the image, what stands after the prompt, and the token that closes the answer."""

    before: str
    after: str
    stop: str


_USER, _ASSISTANT, _SYSTEM = (
    f"<|start_header_id|>{role}<|end_header_id|>\n\n" for role in ("user", "assistant", "system")
)
_LLADA_V_SYSTEM = (  # its weights were tuned after exactly these words
    "You are a helpful language and vision assistant. You are able to understand the visual content that "
    "the user provides, and assist the user with a variety of tasks using natural language."
)

TEMPLATES: dict[Chat, Template] = {
    "llada": Template(f"<|startoftext|>{_USER}", f"<|eot_id|>{_ASSISTANT}", "<|eot_id|>"),
    "llada-v": Template(
        f"<|startoftext|>{_SYSTEM}{_LLADA_V_SYSTEM}<|eot_id|>{_USER}", f"<|eot_id|>{_ASSISTANT}", "<|eot_id|>"
    ),
    "chatml": Template("<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>"),
}
