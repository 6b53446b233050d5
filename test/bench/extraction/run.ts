// The hub's extraction beside ioc-finder and iocextract. With --faults it lists what each gets wrong.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { extract } from '../../../dist/hub/extraction/extract.js';
import { CORPUS } from '../../extraction/corpus.js';
import { compare, comparedOf, SAMPLES } from '../../extraction/scoring.js';
import { pythonWith } from '../../support/python.js';
import { makeFolder } from '../../support/scratch.js';

const ROUNDS = 9;
/** A hub runs for long, so it is measured once V8 has compiled it. */
const WARM_UP = 100;
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const all = [...CORPUS, ...SAMPLES];
const texts = all.map(({ text }) => text);

async function measureHub() {
  const [seconds, values] = [[], []];
  for (let round = 0; round < WARM_UP + ROUNDS; round++) {
    const start = process.cpuUsage();
    for (const [at, text] of texts.entries()) values[at] = comparedOf(await extract(text, new Map()));
    const { user, system } = process.cpuUsage(start);
    seconds.push((user + system) / 1e6);
  }
  return { values, seconds: seconds.slice(WARM_UP).sort((a, b) => a - b)[ROUNDS >> 1] };
}

async function measurePeers() {
  const python = await pythonWith(beside('peer-requirements.txt'));
  const folder = makeFolder();
  try {
    const file = join(folder.path, 'texts.json');
    writeFileSync(file, JSON.stringify(texts));
    return JSON.parse(execFileSync(python, [beside('peers.py'), file, `${ROUNDS}`], { encoding: 'utf8' }));
  } finally {
    folder.remove();
  }
}

const percent = (part, rest) => `${((100 * part) / (part + rest)).toFixed(1)}%`;
const tools = { hub: await measureHub(), ...(await measurePeers()) };
const bytes = Buffer.byteLength(texts.join(''));
console.log(`${CORPUS.length} written texts and ${SAMPLES.length} public files, ${bytes} bytes`);
const rows = [];
for (const [tool, { values, seconds }] of Object.entries(tools)) {
  const results = all.map((each, at) => ({ each, ...compare(values[at], each.values) }));
  for (const [set, members] of Object.entries({ written: CORPUS, public: SAMPLES, all })) {
    const count = (kind) =>
      results.flatMap((result) => (members.includes(result.each) ? result[kind] : [])).length;
    const [right, wrong, missed] = ['right', 'wrong', 'missed'].map(count);
    const speed = set === 'all' && { 'CPU ms': Number((seconds * 1000).toFixed(1)) };
    if (members.length > 0)
      rows.push({
        tool,
        set,
        right,
        wrong,
        missed,
        precision: percent(right, wrong),
        recall: percent(right, missed),
        ...speed,
      });
  }
  for (const { each, wrong, missed } of process.argv.includes('--faults') ? results : [])
    if (wrong.length + missed.length > 0)
      console.log(`${tool}, ${each.name}:`, JSON.stringify({ wrong, missed }));
}
console.table(rows);
for (const [tool, { seconds }] of Object.entries(tools).slice(1))
  console.log(`The hub is ${(seconds / tools.hub.seconds).toFixed(1)} times as fast as ${tool}.`);
