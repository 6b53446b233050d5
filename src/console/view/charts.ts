import { number } from '../../formats/words.js';
import { type Html, html } from './html.js';

const TOP = 16;
const FLOOR = 156;
const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact' });

export interface Bar {
  /** Under the bar; may be empty. */
  readonly tick: string;
  readonly name: string;
  /** From the bottom up. */
  readonly parts: readonly { readonly series: string; readonly noun: string; readonly value: number }[];
}

/** Widths are in percent, so that the chart fills its box and its text keeps its size. */
export function barChart(title: string, bars: readonly Bar[], blind?: { from: number; label: string }): Html {
  const top = roundUp(Math.max(...bars.map(({ parts }) => parts.reduce((sum, part) => sum + part.value, 0))));
  const width = 100 / bars.length;
  const percent = (value: number): string => `${value.toFixed(2)}%`;
  const describe = ({ name, parts }: Bar): string =>
    `${name}: ${parts.map(({ noun, value }) => `${number(value)} ${noun}`).join(', ')}`;

  const grid = [0, 0.5, 1].map((share) => {
    const y = FLOOR - share * (FLOOR - TOP);
    return html`<line x1="0" x2="100%" y1="${y}" y2="${y}"/><text x="-8" y="${y + 4}" text-anchor="end">${COMPACT.format(top * share)}</text>`;
  });
  const columns = bars.map((bar, at) => {
    let y = FLOOR;
    const rects = bar.parts.map(({ series, value }) => {
      const height = value === 0 ? 0 : Math.max(2, Math.round((value / top) * (FLOOR - TOP)));
      y -= height;
      return (
        height > 0 &&
        html`<rect class="${series}" x="${percent((at + 0.15) * width)}" width="${percent(width * 0.7)}" y="${y}" height="${height}" rx="2"/>`
      );
    });
    return html`<g><title>${describe(bar)}</title>
      <rect class="column" x="${percent(at * width)}" width="${percent(width)}" y="${TOP}" height="${FLOOR - TOP}"/>${rects}
      <text x="${percent((at + 0.5) * width)}" y="${FLOOR + 18}" text-anchor="middle">${bar.tick}</text></g>`;
  });
  const from = Math.min(Math.max(0, (blind?.from ?? 0) * 100), 99);
  const shade =
    blind &&
    html`<g class="blind"><rect x="${percent(from)}" width="${percent(100 - from)}" y="${TOP}" height="${FLOOR - TOP}"/>
      <text x="100%" y="${TOP - 6}" text-anchor="end">${blind.label}</text></g>`;
  const filled = bars.filter(({ parts }) => parts.some(({ value }) => value > 0));
  const summary = `${title}. ${filled.map(describe).join('; ') || 'None'}. ${blind?.label ?? ''}`;
  return html`<div class="chart"><svg width="100%" height="${FLOOR + 24}" role="img" aria-label="${summary}">${grid}${shade}${columns}</svg></div>`;
}

/** An even, round number that is no smaller, so that the middle line is a whole number too. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return ([2, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit;
}

/** A share that is used, and the share that is expected to be. */
export function gauge(label: string, used: number, expected = 0, tone = ''): Html {
  const percent = (share: number): string => `${(Math.min(Math.max(share, 0), 1) * 100).toFixed(1)}%`;
  return html`<svg class="gauge ${tone}" width="100%" height="6" role="img" aria-label="${label}">
    <rect width="100%" height="6" rx="3"/><rect class="expected" width="${percent(expected)}" height="6" rx="3"/>
    <rect class="used" width="${percent(used)}" height="6" rx="3"/></svg>`;
}

/** One bar for each name, the longest filling its row. */
export function rankChart(bars: readonly Omit<Bar, 'tick'>[]): Html {
  const totalOf = ({ parts }: Omit<Bar, 'tick'>): number => parts.reduce((sum, part) => sum + part.value, 0);
  const most = Math.max(1, ...bars.map(totalOf));
  const rows = bars.map((bar) => {
    let x = 0;
    const rects = bar.parts.map(({ series, value }) => {
      const width = (100 * value) / most;
      x += width;
      return html`<rect class="${series}" x="${(x - width).toFixed(2)}%" width="${width.toFixed(2)}%" height="14"/>`;
    });
    const words = bar.parts.map(({ noun, value }) => `${number(value)} ${noun}`).join(', ');
    return html`<bdi>${bar.name}</bdi><svg width="100%" height="14" role="img" aria-label="${words}"><title>${words}</title>${rects}</svg><span>${number(totalOf(bar))}</span>`;
  });
  return html`<div class="ranks">${rows}</div>`;
}
