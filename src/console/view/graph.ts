import { clip } from '../../formats/words.js';
import { type Html, html } from './html.js';

const WIDTH = 900;
const ROW = 42;
const ARM = 170;

export const MOST_NODES = 14;

export interface GraphNode {
  readonly type: string;
  readonly label: string;
  /** What ties it to the centre. */
  readonly role: string;
  readonly href?: string | undefined;
}

/** An object between those that it refers to. A node's disc is its link, since a label may be an indicator's value. */
export function referenceGraph(type: string, nodes: readonly GraphNode[]): Html {
  const perSide = Math.ceil(nodes.length / 2);
  const height = Math.max(perSide, 2) * ROW + 12;
  const [cx, cy] = [WIDTH / 2, height / 2];
  const drawn = nodes.map((node, index) => {
    const [side, row, rows] =
      index < perSide ? [-1, index, perSide] : [1, index - perSide, nodes.length - perSide];
    const [x, y] = [cx + side * ARM, cy + (row - (rows - 1) / 2) * ROW];
    const bend = cx + (side * ARM) / 2;
    const disc = html`<circle class="${kindOf(node.type)}" cx="${x}" cy="${y}" r="9"/>`;
    return html`<path d="M${cx} ${cy}C${bend} ${cy} ${bend} ${y} ${x} ${y}"/>
      ${node.href ? html`<a href="${node.href}" aria-label="Open this ${node.type}">${disc}</a>` : disc}
      <g text-anchor="${side < 0 ? 'end' : 'start'}"><title>${clip(node.label, 300)}</title>
        <text x="${x + side * 18}" y="${y - 1}">${clip(node.label, 34)}</text>
        <text class="role" x="${x + side * 18}" y="${y + 13}">${clip(node.role, 40)}</text></g>`;
  });
  return html`<div class="scroll"><svg class="graph" viewBox="0 0 ${WIDTH} ${height}" role="group" aria-label="Graph of references">${drawn}
    <rect class="${kindOf(type)}" x="${cx - 52}" y="${cy - 16}" width="104" height="32" rx="16"/>
    <text class="centre" x="${cx}" y="${cy + 4}" text-anchor="middle">${clip(type, 13)}</text></svg></div>`;
}

function kindOf(type: string): string {
  if (type === 'indicator' || type === 'report') return type;
  return ['malware', 'threat-actor', 'vulnerability', 'attack-pattern'].includes(type) ? 'threat' : 'other';
}
