import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const src = fileURLToPath(new URL('../../src', import.meta.url));

const LEAVES = ['clock', 'errors', 'http', 'secrets', 'sqlite'];
const PURE = ['clock', 'errors', 'stix', 'values', 'formats'];
const bridge = (...folders) => [...LEAVES, ...PURE, 'store', ...folders];
const CORE = ['mapping', 'ledger', 'suppression', 'review', 'intake', 'sources', 'views', 'access'];
const SERVICE = ['service/client', 'service/pull', 'service/delivery'];

// The table in docs/architecture.md. A folder may import only folders that come before it.
const MAY_IMPORT = {
  ...Object.fromEntries(LEAVES.map((leaf) => [leaf, []])),
  stix: [],
  values: ['stix'],
  formats: ['clock', 'stix', 'values'],
  mapping: PURE,
  hub: [...LEAVES, 'values', 'formats'],
  store: [...LEAVES, 'stix', 'values'],
  access: bridge(),
  ledger: bridge('mapping'),
  suppression: bridge('mapping', 'ledger'),
  review: bridge('mapping', 'ledger'),
  intake: bridge('mapping', 'ledger', 'suppression', 'review'),
  sources: bridge('mapping', 'ledger', 'suppression', 'intake'),
  views: bridge('mapping', 'ledger'),
  'service/client': ['clock', 'http'],
  'service/pull': bridge('service/client', 'mapping', 'ledger', 'suppression'),
  'service/delivery': bridge('service/client', 'mapping', 'ledger', 'suppression', 'intake'),
  config: bridge(...CORE, ...SERVICE),
  operations: bridge(...CORE, 'service/pull', 'config', 'hub'),
  taxii: bridge('access', 'ledger', 'review', 'intake', 'operations'),
  lists: bridge('access', 'operations', 'taxii'),
  console: bridge('access', 'ledger', 'review', 'operations'),
  server: bridge(...CORE, ...SERVICE, 'config', 'operations', 'taxii', 'lists', 'console', 'hub'),
  cli: bridge(...CORE, ...SERVICE, 'config', 'operations', 'taxii', 'hub', 'server'),
  'index.ts': ['stix', 'values', 'mapping'],
};

function folderOf(file) {
  const [top, next] = relative(src, file).split(sep);
  return top === 'service' ? `${top}/${next}` : top;
}

function importsOf(file, text) {
  return [...text.matchAll(/(?:from|import) ?\(?\s*'([^'\s]+)'/g)].map(([, name]) =>
    name.startsWith('.') ? { file: join(dirname(file), name).replace(/\.js$/, '.ts') } : { library: name },
  );
}

function breaches(file, text) {
  const own = folderOf(file);
  if (!MAY_IMPORT[own]) return [`${own} is not in the table`];
  const holdsSql = ['store', 'sqlite', 'hub'].includes(own);
  return importsOf(file, text)
    .map(({ file: target, library }) => ({ folder: target && folderOf(target), library }))
    .filter(({ folder, library }) =>
      folder
        ? folder !== own && !MAY_IMPORT[own].includes(folder)
        : !holdsSql && ['kysely', 'pg', 'better-sqlite3'].includes(library),
    )
    .map(({ folder, library }) => `${relative(src, file)} imports ${folder ?? library}`);
}

/** A chain of imports that returns to its start, if there is one. Imports of types count too. */
function cycleIn(texts) {
  const cleared = new Set();
  function from(chain) {
    const file = chain.at(-1);
    if (chain.indexOf(file) < chain.length - 1) return chain.slice(chain.indexOf(file));
    if (cleared.has(file)) return undefined;
    for (const { file: next } of importsOf(file, texts.get(file) ?? '')) {
      const cycle = next && from([...chain, next]);
      if (cycle) return cycle;
    }
    cleared.add(file);
    return undefined;
  }
  return [...texts.keys()].map((file) => from([file])).find(Boolean);
}

const texts = new Map(
  readdirSync(src, { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => [join(src, name), readFileSync(join(src, name), 'utf8')]),
);

test('each folder imports only what the table allows', () => {
  expect(texts.size).toBeGreaterThan(100);
  expect([...texts].flatMap(([file, text]) => breaches(file, text))).toEqual([]);
});

test('neither folders nor files import each other in a circle', () => {
  const order = Object.keys(MAY_IMPORT);
  for (const [at, folder] of order.entries())
    expect(MAY_IMPORT[folder].filter((other) => order.indexOf(other) >= at)).toEqual([]);
  expect(cycleIn(texts)).toBeUndefined();
  const circle = new Map([
    [join(src, 'a.ts'), "import { b } from './b.js';"],
    [join(src, 'b.ts'), "import type { A } from './a.js';"],
  ]);
  expect(cycleIn(circle)).toHaveLength(3);
});

test.each([
  ['taxii/a.ts', "import { x } from '../service/client/client.js';"],
  ['hub/api/a.ts', "import type {\n  X,\n} from '../../stix/object.js';"],
  ['store/a.ts', "await import('../service/pull/pull.js');"],
  ['service/pull/a.ts', "import { sql } from 'kysely';"],
  ['utils/a.ts', ''],
])('a breach in %s is noticed', (file, text) => {
  expect(breaches(join(src, file), text)).toHaveLength(1);
});
