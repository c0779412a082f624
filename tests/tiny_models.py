"""Random models of many architectures, small enough to build in a moment."""

import torch
import transformers as tf

WIDTH = 32
IMAGE_SIDE = 16
# A config takes those of these sizes that it has.
SIZES = {
    **dict.fromkeys(
        (
            *("hidden_size", "d_model", "n_embd", "dim", "emb_dim", "embedding_size"),
            *("intermediate_size", "ffn_dim", "d_ff", "encoder_ffn_dim", "decoder_ffn_dim"),
            *("hidden_dim", "moe_intermediate_size", "shared_expert_intermediate_size"),
            *("projection_dim", "word_embed_proj_dim", "pooler_hidden_size", "out_hidden_size"),
            *("encoder_hidden_size", "d_inner", "conv_channels", "attention_hidden_size"),
        ),
        WIDTH,
    ),
    **dict.fromkeys(
        (
            *("num_hidden_layers", "n_layer", "n_layers", "num_layers", "num_decoder_layers"),
            *("encoder_layers", "decoder_layers", "depth"),
            *("num_attention_heads", "n_head", "n_heads", "num_heads", "num_key_value_heads"),
            *("encoder_attention_heads", "decoder_attention_heads"),
            *("num_local_experts", "num_experts", "num_experts_per_tok"),
        ),
        2,
    ),
    **dict.fromkeys(("head_dim", "global_head_dim", "d_kv", "d_head"), 16),
    "hidden_size_per_layer_input": 8,
    "rotary_dim": 8,
    "image_size": IMAGE_SIDE,
    "patch_size": 8,
}
WORKED_OUT_ANEW = ("layer_types", "per_layer_config", "suppress_tokens", "begin_suppress_tokens")

CAUSAL = (
    *("llama", "gpt2", "gptj", "gpt_neox", "opt", "bloom", "falcon", "mistral", "mixtral", "qwen2"),
    *("qwen3", "qwen3_moe", "phi", "phi3", "gemma2", "gemma3_text", "gemma4_text", "olmo2"),
    *("cohere", "granite", "starcoder2", "xglm", "mamba", "rwkv"),
)
MASKED = (
    *("bert", "roberta", "albert", "electra", "distilbert", "deberta-v2", "modernbert", "mpnet"),
    *("big_bird", "xlm"),
)
TEXT_TO_TEXT = ("t5", "mt5", "bart", "mbart", "marian", "pegasus", "m2m_100")
ARCHITECTURES = {
    **dict.fromkeys(CAUSAL, tf.AutoModelForCausalLM),
    **dict.fromkeys(MASKED, tf.AutoModelForMaskedLM),
    **dict.fromkeys(TEXT_TO_TEXT, tf.AutoModelForSeq2SeqLM),
    **dict.fromkeys(("whisper", "speech_to_text", "moonshine"), tf.AutoModelForSpeechSeq2Seq),
    **dict.fromkeys(
        ("llava", "paligemma", "gemma3", "blip", "git"), tf.AutoModelForImageTextToText
    ),
    **dict.fromkeys(("clip_text_model", "clip"), tf.AutoModel),
}


def _shrunk(settings, tokenizer):
    """The settings of a default config, with small sizes and with the tokenizer's ids."""
    shrunk = {}
    for name, value in settings.items():
        if name in WORKED_OUT_ANEW:
            continue
        if isinstance(value, dict) and name.endswith("_config"):
            value = _shrunk(value, tokenizer)
        elif name in SIZES and isinstance(value, int):
            value = SIZES[name]
        elif "vocab_size" in name and name != "type_vocab_size":
            value = len(tokenizer) + 7  # Models often have spare rows.
        elif name.endswith(("_token_id", "_token_index", "pad_index")):
            role = "pad" if "pad" in name else "eos" if "eos" in name else "extra"
            value = tokenizer.convert_tokens_to_ids(f"[{role}]")
        shrunk[name] = value
    return shrunk


def tiny_model(model_type, tokenizer, **changes):
    """`tokenizer` has the added tokens [pad], [eos] and [extra]."""
    default = tf.AutoConfig.for_model(model_type)
    config = type(default).from_dict(_shrunk(default.to_dict(), tokenizer) | changes)
    torch.manual_seed(0)
    return ARCHITECTURES[model_type].from_config(config).eval()


def answer(model, ids):
    """The logits, or the pooled text of a model that has none, from a whole forward pass."""
    torch.manual_seed(0)
    model_type = model.config.model_type
    inputs = {"input_ids": ids}
    if model_type == "whisper":
        inputs = {"input_features": torch.randn(1, 80, 3000)}
    elif model_type == "speech_to_text":
        inputs = {"input_features": torch.randn(1, 16, 80)}
    elif model_type == "moonshine":
        inputs = {"input_values": torch.randn(1, 4000)}
    elif model_type in ("blip", "clip"):
        inputs["pixel_values"] = torch.randn(1, 3, IMAGE_SIDE, IMAGE_SIDE)
    if model.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = ids
    with torch.no_grad():
        output = model(**inputs)
    return next(
        output[name] for name in ("logits", "pooler_output", "text_embeds") if name in output
    )
