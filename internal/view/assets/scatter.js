// Pass rate against what a trial costs.

import {el, svg} from './dom.js';
import {card} from './parts.js';
import {shortName} from './route.js';
/** @import {Standing} from './types.js' */

const frame = {width: 480, height: 230, left: 50, right: 460, top: 12, bottom: 204};

/**
 * Returns a round step of which at most five pass the greatest amount.
 * @param {number} most
 */
function tickStep(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  return power * ([1, 2, 5].find((n) => 4.5 * n * power >= most) ?? 10);
}

/** @param {number} seconds the longest time on an axis */
function timeUnit(seconds) {
  return seconds < 0.5 ? {size: 0.001, symbol: 'ms'} : seconds < 300 ? {size: 1, symbol: 's'} : {size: 60, symbol: ' min'};
}

/**
 * Moves labels down until none covers another, then all up until none covers the axis.
 * @param {{x: number, y: number}[]} labels
 */
function spread(labels) {
  const byHeight = [...labels].sort((a, b) => a.y - b.y);
  byHeight.forEach((label, i) => {
    for (const above of byHeight.slice(0, i)) {
      if (Math.abs(above.x - label.x) < 160) label.y = Math.max(label.y, above.y + 15);
    }
  });
  const over = Math.max(0, ...labels.map((label) => label.y - frame.bottom - 4));
  for (const label of labels) label.y = Math.max(frame.top, label.y - over);
}

/**
 * The cost is in dollars if all runs that used tokens have a price, or two do, else in tokens if any run has counted them, and else the agent's time.
 * @param {Standing[]} standings
 */
export function costCard(standings) {
  const byTokens = standings.some((s) => s.tokens?.amount);
  const byDollars = standings.some((s) => s.dollars?.amount) && (standings.every((s) => s.dollars || !s.tokens) || standings.filter((s) => s.dollars).length > 1);
  const unit = byDollars ? 'dollars' : byTokens ? 'tokens' : 'time';
  const title = `Pass rate against ${unit}`;
  const points = standings.flatMap(({name, rate, dollars, tokens, seconds}) => {
    const cost = {dollars, tokens, time: seconds}[unit];
    return rate && cost ? [{name, rate, cost}] : [];
  });
  if (points.length === 0) return card('Pass rate against tokens', null, el('p.body.quiet', 'There is nothing to plot, since no agent is known to have spent tokens or time.'));

  const most = Math.max(...points.map((p) => p.cost.amount));
  const {size, symbol} = byTokens ? {size: 1, symbol: ''} : timeUnit(most);
  const step = size * tickStep(most / size);
  const ticks = Array.from({length: Math.floor(most / step) + 2}, (_, i) => i * step);
  const x = (/** @type {number} */ amount) => frame.left + (frame.right - frame.left) * amount / ticks[ticks.length - 1];
  const y = (/** @type {number} */ rate) => frame.bottom - (frame.bottom - frame.top) * rate;
  const labels = points.map((p) => ({x: x(p.cost.amount), y: y(p.rate.value) + 4}));
  spread(labels);
  const compact = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
  const described = points.map((p) => `${p.name}: ${p.rate.percent} (${p.rate.range}) at ${p.cost.text}${unit === 'tokens' ? ' tokens' : ''} a trial`);
  const unplotted = standings.filter((s) => !points.some((p) => p.name === s.name)).map((s) => s.name);

  return card(title, byTokens ? `${unit} for each trial` : 'for each trial; no tokens were counted', el('div.body',
    svg('svg', {class: 'scatter', viewBox: `0 0 ${frame.width} ${frame.height}`, role: 'img', 'aria-label': described.join('; ')},
      [0, 0.25, 0.5, 0.75, 1].flatMap((rate) => [
        svg('path', {class: 'gridline', d: `M${frame.left} ${y(rate)}H${frame.right}`}),
        svg('text', {x: frame.left - 8, y: y(rate) + 4, 'text-anchor': 'end'}, `${100 * rate}%`)]),
      ticks.map((tick) => svg('text', {x: x(tick), y: frame.bottom + 20, 'text-anchor': 'middle'}, (byDollars ? '$' : '') + compact.format(tick / size).replace('K', 'k') + (tick === 0 ? '' : symbol))),
      points.map(({name, rate}, i) => {
        const at = labels[i].x;
        const leftwards = at + 11 + 8.5 * shortName(name).length > frame.width && at > frame.width / 2;
        return svg('g', {}, svg('title', {}, described[i]),
          svg('path', {class: 'bar', d: `M${at - 5} ${y(rate.low)}h10m-5 0V${y(rate.high)}m-5 0h10`}), svg('circle', {cx: at, cy: y(rate.value), r: 5.5}),
          svg('text', {class: 'label', x: at + (leftwards ? -11 : 11), y: labels[i].y, 'text-anchor': leftwards ? 'end' : 'start'}, shortName(name)));
      })),
    el('p.explained', `Higher is better, and further left is ${unit === 'time' ? 'quicker' : 'cheaper'}. Each bar is the 95% interval of the rate.`,
      unit === 'tokens' && ' There are no dollars here, since a model’s price is unknown; --prices gives one.',
      unplotted.length > 0 && ` ${byDollars ? 'No cost is known' : 'Not counted'} for ${unplotted.join(', ')}.`)));
}
