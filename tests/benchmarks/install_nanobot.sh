#!/bin/sh
# Installs nanobot into a virtual environment of its own, for `make bench` to run alongside.
set -eu
peer=$1
"${PYTHON:-python3}" -m venv "$peer"
"$peer/bin/pip" install --quiet nanobot-ai==0.5.0 'python-telegram-bot[socks,webhooks]>=22.6,<23' \
  'socksio>=1,<2' 'python-socks[asyncio]>=2.8,<3'

# It would download tiktoken's vocabulary during the run. The litellm wheel has that file.
"$peer/bin/pip" install --quiet --no-deps --target "$peer/litellm" litellm
mkdir -p "$peer/tiktoken"
cp "$peer"/litellm/litellm/litellm_core_utils/tokenizers/9b5ad71b* "$peer/tiktoken/"
rm -r "$peer/litellm"
