"""A tiny GPT-2 under the Hugging Face Trainer. It knows nothing of the monitor."""

import argparse
import os
import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

parser = argparse.ArgumentParser()
parser.add_argument("--output_dir", required=True)
parser.add_argument("--resume_from_checkpoint")
parser.add_argument("--poison_at", type=int, help="turn one weight into NaN at this step, once")
args = parser.parse_args()


class Trouble(TrainerCallback):
    def on_step_begin(self, _args, state, control, model, **kwargs):
        time.sleep(0.05)
        done = f"poisoned-{os.environ['RANK']}"
        if state.global_step == args.poison_at and not os.path.exists(done):
            open(done, "w").close()
            model.transformer.ln_f.weight.data[0] = float("nan")


# With several CPU processes, Trainer 5.17 loads its optimizer onto "cpu:0", which torch does not know.
torch.serialization.register_package(11, lambda _: None, lambda storage, where: storage if where == "cpu:0" else None)

torch.manual_seed(0)
rows = [(torch.arange(16) * (1 + n % 3) + n) % 64 for n in range(512)]
data = [{"input_ids": row, "labels": row} for row in rows]
config = GPT2Config(vocab_size=64, n_positions=16, n_embd=32, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
settings = TrainingArguments(
    args.output_dir,
    max_steps=120,
    logging_steps=5,
    save_steps=20,
    eval_strategy="steps",
    eval_steps=30,
    learning_rate=5e-3,
    use_cpu=True,
    ddp_backend="gloo",
    report_to=[],
)
trainer = Trainer(GPT2LMHeadModel(config), settings, train_dataset=data, eval_dataset=data[:64], callbacks=[Trouble()])
trainer.train(resume_from_checkpoint=args.resume_from_checkpoint)
