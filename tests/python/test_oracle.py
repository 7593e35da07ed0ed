"""Ordinary models, as their makers wrote them. NOISEFLOOR_FULL_SIZE=1 takes the published sizes."""

import copy
import os

import peft
import pytest
import torch
import torchvision
import transformers
from oracle import Wrapped, check_step, cross_entropy, next_token, save
from torch import nn

FULL = os.environ.get("NOISEFLOOR_FULL_SIZE") == "1"
RECORDS = 4 if FULL else 7
SMALL = dict(
    vocab_size=50, hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=32
)
NO_DROPOUT = dict(hidden_dropout_prob=0, attention_probs_dropout_prob=0)


def pictures():
    side = 224 if FULL else 32
    return {"x": torch.randn(RECORDS, 3, side, side)}


def texts(padding=0):
    is_real = torch.arange(9) < torch.randint(3, 10, (RECORDS, 1))
    ids = torch.where(is_real, torch.randint(3, 50, is_real.shape), padding)
    return {"input_ids": ids, "attention_mask": is_real.long()}


def resnet18():
    return torchvision.models.resnet18(num_classes=3).eval(), pictures(), ["conv1", "conv2"]


def mobilenet_v3():
    model = torchvision.models.mobilenet_v3_small(num_classes=3, width_mult=1 if FULL else 0.5)
    # Its starting statistics would shrink every activation to nothing.
    for part in model.modules():
        part.momentum = None
    model(torch.randn(16, *pictures()["x"].shape[1:]))
    return model.eval(), pictures(), ["fc1", "classifier.0"]


def vit():
    sizes = (224, 16, 12, 12, 768, 3072) if FULL else (32, 8, 2, 2, 16, 32)
    model = torchvision.models.VisionTransformer(*sizes, num_classes=3)
    nn.init.normal_(model.heads.head.weight, std=0.1)
    return model, pictures(), ["mlp.0", "mlp.3"]


def lstm():
    model = Wrapped(
        lambda m, x: m.head(m.lstm(m.table(x))[1][0].movedim(-2, 0).reshape(-1, 48)),
        table=nn.Embedding(50, 8, padding_idx=0),
        lstm=nn.LSTM(8, 12, 2, batch_first=True, bidirectional=True),
        head=nn.Linear(48, 3),
    )
    return model, {"x": texts()["input_ids"]}, ["table", "head"]


def masked_encoder():
    def forward(m, x):
        states = m.encoder(m.table(x) + m.positions, src_key_padding_mask=x == 0)
        is_real = (x != 0).unsqueeze(2)
        return m.head((states * is_real).sum(1) / is_real.sum(1))

    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)
    model = Wrapped(
        forward,
        table=nn.Embedding(50, 16),
        positions=torch.randn(1, 9, 16),
        encoder=nn.TransformerEncoder(layer, 2),
        head=nn.Linear(16, 3),
    )
    return model, {"x": texts()["input_ids"]}, ["linear1", "linear2"]


def bert():
    config = transformers.BertConfig(**{} if FULL else SMALL, **NO_DROPOUT, num_labels=3)
    return transformers.BertForSequenceClassification(config), texts(), ["query", "value"]


def roberta():
    config = transformers.RobertaConfig(**{} if FULL else SMALL, **NO_DROPOUT, num_labels=3)
    return transformers.RobertaForSequenceClassification(config), texts(1), ["query", "value"]


def gpt2():
    sizes = {} if FULL else dict(vocab_size=50, n_embd=16, n_layer=2, n_head=2, n_positions=20)
    config = transformers.GPT2Config(
        **sizes, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, use_cache=False
    )
    return transformers.GPT2LMHeadModel(config), texts(), ["c_attn"]


def llama():
    full = dict(
        vocab_size=49152,
        hidden_size=576,
        num_hidden_layers=30,
        num_attention_heads=9,
        intermediate_size=1536,
    )
    config = transformers.LlamaConfig(
        **full if FULL else SMALL,
        num_key_value_heads=3 if FULL else 1,
        tie_word_embeddings=True,
        use_cache=False,
    )
    return transformers.LlamaForCausalLM(config), texts(), ["q_proj", "v_proj"]


MODELS = [resnet18, mobilenet_v3, vit, lstm, masked_encoder, bert, roberta, gpt2, llama]


def check(make, model, inputs, **how):
    if make in (gpt2, llama):
        return check_step(model, inputs, None, next_token, **how)
    return check_step(model, inputs, torch.arange(RECORDS) % 3, cross_entropy, **how)


@pytest.mark.parametrize("make", MODELS)
def test_a_step_equals_pytorchs(make):
    model, inputs, _ = make()
    save(model, inputs)
    check(make, model, inputs)


@pytest.mark.parametrize("make", MODELS)
def test_a_step_with_lora_equals_pytorchs(make):
    model, inputs, targets = make()
    # Random adapters give both of their matrices a gradient.
    config = peft.LoraConfig(r=2, target_modules=targets, init_lora_weights=False)
    model = peft.get_peft_model(model, config)
    save(model, inputs, batch=2)
    result = check(make, model, inputs)
    assert result["trainable_parameters"] == model.get_nb_trainable_parameters()[0]


@pytest.mark.parametrize("make", [vit, lstm, masked_encoder, roberta, llama])
@pytest.mark.parametrize("form", [{"batch": 1}, {"batch": 4, "core": True}], ids=["one", "core"])
def test_other_forms_of_archive(make, form):
    model, inputs, _ = make()
    save(model, inputs, **form)
    check(make, model, inputs)


@pytest.mark.parametrize("choice", ["group_norm", "frozen"])
def test_batch_norm_is_replaced_as_chosen(choice):
    model, inputs, _ = resnet18()
    reference = copy.deepcopy(model)
    for name, old in model.named_modules():
        if isinstance(old, nn.BatchNorm2d) and choice == "group_norm":
            reference.set_submodule(name, nn.GroupNorm(32, old.num_features))
    save(model.train(), inputs)
    check(
        resnet18,
        model,
        inputs,
        reference=reference,
        model_settings={"file": "model.pt2", "batch_norm": choice},
    )


@pytest.mark.parametrize("make", [vit, gpt2])
def test_a_persons_rows_are_clipped_together(make):
    model, inputs, _ = make()
    save(model, inputs)
    assert check(make, model, inputs, persons=[1, 2, 1, 1, 3, 1, 2][:RECORDS])["unit"] == "person"
