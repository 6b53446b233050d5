import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const src = fileURLToPath(new URL('../../src', import.meta.url));

const LEAVES = ['clock', 'encoding', 'memory', 'secrets', 'sqlite'];
const bridge = (...folders) => [...LEAVES, 'stix', ...folders];

// The table in docs/architecture.md.
const MAY_IMPORT = {
  clock: [],
  encoding: [],
  memory: [],
  secrets: [],
  sqlite: [],
  stix: [],
  mapping: bridge(),
  store: bridge(),
  upstream: bridge(),
  pull: bridge('upstream', 'mapping', 'store'),
  push: bridge('upstream', 'mapping', 'store'),
  views: bridge('mapping', 'store'),
  access: bridge('store'),
  taxii: bridge('access', 'store', 'push'),
  console: bridge('access', 'store'),
  hub: LEAVES,
  cli: bridge('mapping', 'store', 'upstream', 'pull', 'push', 'views', 'access', 'taxii', 'console', 'hub'),
  'index.ts': ['stix', 'mapping'],
};

const folderOf = (file) => relative(src, file).split(sep)[0];

function importsOf(file, text) {
  return [...text.matchAll(/(?:from|import) ?\(?\s*'([^'\s]+)'/g)].map(([, name]) =>
    name.startsWith('.') ? { folder: folderOf(join(dirname(file), name)) } : { library: name },
  );
}

function breaches(file, text) {
  const own = folderOf(file);
  if (!MAY_IMPORT[own]) return [`${own} is not in the table`];
  const holdsSql = ['store', 'sqlite', 'hub'].includes(own);
  return importsOf(file, text)
    .filter(({ folder, library }) =>
      folder
        ? folder !== own && !MAY_IMPORT[own].includes(folder)
        : !holdsSql && ['kysely', 'pg', 'better-sqlite3'].includes(library),
    )
    .map(({ folder, library }) => `${relative(src, file)} imports ${folder ?? library}`);
}

test('each folder imports only what the table allows', () => {
  const files = readdirSync(src, { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => join(src, name));
  expect(files.length).toBeGreaterThan(100);
  expect(files.flatMap((file) => breaches(file, readFileSync(file, 'utf8')))).toEqual([]);
});

test.each([
  ['taxii/a.ts', "import { x } from '../upstream/client.js';"],
  ['hub/api/a.ts', "import type {\n  X,\n} from '../../stix/object.js';"],
  ['store/a.ts', "await import('../pull/pull.js');"],
  ['pull/a.ts', "import { sql } from 'kysely';"],
  ['utils/a.ts', ''],
])('a breach in %s is noticed', (file, text) => {
  expect(breaches(join(src, file), text)).toHaveLength(1);
});
