// What each step of the denoising looked like, for words and for boxes.

const PHASES = ["early", "middle", "late"];
const SAME_OBJECT = 0.3; // the overlap at which a box continues one of the step before
const SETTLED = 0.9; // the overlap with its final place from which a box counts as fixed

/** Which third of the steps from `first` to `last` a step lies in, as `--trace` colours them. */
export const phase = (step, first, last) =>
  PHASES[Math.floor(((step - first) * PHASES.length) / (last - first + 1))];

function overlap(a, b) {
  const side = (axis) => Math.max(Math.min(a[axis + 2], b[axis + 2]) - Math.max(a[axis], b[axis]), 0);
  const area = (box) => (box[2] - box[0]) * (box[3] - box[1]);
  return (side(0) * side(1)) / (area(a) + area(b) - side(0) * side(1));
}

/**
 * Follow each object through the boxes of every step, from the last step back.
 * A track has its box at each step (or undefined), and the step from 1 since which it has its final label and place.
 */
export function tracks(steps) {
  const found = [];
  for (let index = steps.length - 1; index >= 0; index--) {
    const open = new Set(found.filter((track) => track.boxes[index + 1]));
    for (const box of steps[index]) {
      let [track, best] = [null, SAME_OBJECT];
      for (const each of open) {
        const shared = overlap(each.boxes[index + 1].bbox, box.bbox);
        if (shared > best) [track, best] = [each, shared];
      }
      if (!open.delete(track)) found.push((track = { boxes: [], fixedAt: steps.length + 1 }));
      track.boxes[index] = box;
      const final = track.boxes[steps.length - 1];
      const settled = final?.label === box.label && overlap(final.bbox, box.bbox) >= SETTLED;
      if (settled && track.fixedAt === index + 2) track.fixedAt = index + 1;
      track.final = final;
    }
  }
  return found;
}

/** A track's box and opacity at a time between steps, where 0 is the blank canvas. */
export function between(track, time) {
  const [before, after] = [track.boxes[Math.floor(time) - 1], track.boxes[Math.ceil(time) - 1]];
  const share = time - Math.floor(time);
  if (!before || !after)
    return (before ?? after) && { bbox: (before ?? after).bbox, opacity: after ? share : 1 - share };
  return { bbox: before.bbox.map((value, index) => value + share * (after.bbox[index] - value)), opacity: 1 };
}
