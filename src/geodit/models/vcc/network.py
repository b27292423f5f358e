"""VCC-DiffNet after its backbone (Figure 2), trained and decoded with DDCap's strategies.

Shapes: B images, K candidates, R captions of L tokens, M masked positions, d the width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from geodit.diffusion.decoding import Decoding
from geodit.diffusion.drawing import draw_tokens, guide, propose_tokens
from geodit.diffusion.losses import masked_loss
from geodit.diffusion.noising import draw_rates
from geodit.diffusion.sampler import Proposal, Sample, State, draws, sample
from geodit.models.captioner import Captioner
from geodit.models.hub import Source
from geodit.models.vcc.config import VCCConfig
from geodit.models.vcc.ie_decoder import Condition, IEDecoder
from geodit.models.vcc.rmfe import RMFE
from geodit.tasks.vocabulary import Vocabulary


class VCCDiffNet(Captioner):
    """The RMFE module is the ``projector``, and the IE-Decoder the ``core``.

    Attributes:
        length: Gives the logits of 1, 2, ... tokens from the global feature.
        no_image: What stands for every visual token where the image is hidden.
    """

    config: VCCConfig

    def __init__(self, config: VCCConfig, encoder_width: int, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width = config.decoder.width
        self.projector = RMFE(config, encoder_width)
        self.core = IEDecoder(config, len(vocabulary), vocabulary.mask)
        self.length = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, config.lengths.caption)
        )
        self.no_image = nn.Parameter(torch.zeros(width))

    def load_pretrained(self, gpt2: Source) -> None:
        self.core.load_pretrained(gpt2)

    def loss(self, visual: Tensor, owners: Tensor, targets: Tensor, blank: Tensor) -> Tensor:
        """Equation 4 as the mean over a caption's tokens, masked or not, plus the length's cross-entropy."""
        noise, vocabulary = self.config.noise, self.vocabulary
        lengths = (targets != vocabulary.end).sum(dim=1)
        of_length = F.cross_entropy(self.length(visual[:, 0]).float()[owners], lengths - 1, reduction="none")
        hidden = torch.rand(len(visual), 1, 1) < self.config.image_free * self.training
        given = self.core.condition(torch.where(hidden.to(visual.device), self.no_image, visual))

        targets = targets[:, : int(lengths.max())]
        words = targets != vocabulary.end
        t = noise.timestep(draw_rates(len(targets), blank)).to(targets.device)
        noisy = noise.corrupt(targets, t, len(vocabulary), vocabulary.mask).masked_fill(
            ~words, vocabulary.mask
        )
        logits = self.core.gpt2.logits(self.core(noisy, lengths, t, given, owners)[words])
        surprise = F.cross_entropy(logits, targets[words], reduction="none")
        return masked_loss(surprise, words) * words.size(1) / lengths + of_length

    def fill(self, visual: Tensor, decoding: Decoding) -> Sample:
        """Predict each caption's length, then let the sampler fix its surest tokens first.

        The end token after a caption carries the probability of its length.
        """
        room, mask, end = self.room(decoding), self.vocabulary.mask, self.vocabulary.end
        if not self.config.image_free:
            decoding.refuse_guidance()
        lengths, chances = self._lengths(visual, room, decoding)
        valid = torch.arange(room, device=visual.device) < lengths
        if decoding.guidance != 1:
            visual = torch.cat([visual, self.no_image.expand_as(visual[:1])])
        given, longest = self.core.condition(visual), int(lengths.max())

        def denoise(state: State) -> Proposal:
            logits = self._predict(state, given, decoding.guidance)
            logits[:, mask] = logits[:, end] = -torch.inf
            return propose_tokens(logits.softmax(dim=1), state, decoding, end)

        blank = torch.full((len(lengths), longest), mask, device=visual.device)
        filled, rest = sample(denoise, blank, decoding, valid[..., :longest]), (0, room - longest)
        return Sample(
            F.pad(filled.values, rest).where(valid, end),
            F.pad(filled.confidence, rest).where(valid, chances),
            F.pad(filled.fixed_at, rest),
        )

    def _lengths(self, visual: Tensor, room: int, decoding: Decoding) -> tuple[Tensor, Tensor]:
        """Each candidate's number of tokens [B, K, 1], and its probability."""
        chances = self.length(visual[:, 0])[:, :room].float().softmax(dim=1)
        chances = chances.repeat_interleave(decoding.candidates, dim=0)
        noise = draws(decoding, -1, 1)[0, :, 0].repeat(len(visual)).to(visual.device)
        drawn = draw_tokens(chances, noise, decoding.temperature)[:, None]
        return (drawn + 1).view(len(visual), -1, 1), chances.gather(1, drawn).view(len(visual), -1, 1)

    def _predict(self, state: State, given: Condition, guidance: float) -> Tensor:
        """Logits [M, vocabulary] at the masked positions alone. If guided, the last image is hidden."""
        mask, masked = self.vocabulary.mask, state.masked
        tokens, opened = state.values.masked_fill(masked, mask), masked.sum(dim=1)
        lengths = opened + (tokens != mask).sum(dim=1)
        t, owners = self.config.noise.timestep(opened / lengths), state.owners
        if guidance == 1:
            return self.core.gpt2.logits(self.core(tokens, lengths, t, given, owners)[masked])
        owners = torch.cat([owners, torch.full_like(owners, len(given.keys_values) - 1)])
        hidden = self.core(tokens.repeat(2, 1), lengths.repeat(2), t.repeat(2), given, owners)
        with_image, without = self.core.gpt2.logits(hidden[masked.repeat(2, 1)]).chunk(2)
        return guide(with_image, without, guidance)
