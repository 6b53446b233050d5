import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { afterAll, expect, test } from 'vitest';
import { extract } from '../../src/hub/extraction/extract.js';
import { redact } from '../../src/hub/reports/redact.js';
import { runCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';

// V8 stops optimising patterns in a process that has compiled many. A repetition then takes stack for each character.
setFlagsFromString('--no-regexp-optimization');
afterAll(() => setFlagsFromString('--regexp-optimization'));

const SPACES = ' '.repeat(17 * 2 ** 20);

test('a value is found at the end of a line of megabytes', async () => {
  expect(await extract(`x${SPACES}203.0.113.9`, new Map())).toEqual([{ type: 'IP4', value: '203.0.113.9' }]);
});

test('a phrase is redacted across megabytes of white space', async () => {
  const terms = [{ term: 'Acme Bank', category: 'company' }];
  expect(await redact(`€ Acme${SPACES}Bank`, terms)).toBe('€ <company>');
});

test('hand-edited JSON with a string of megabytes is imported', async () => {
  const dataDir = scratchFolder();
  const file = join(dataDir, 'feed.json');
  writeFileSync(file, `[{"value": "203.0.113.9", "score": "high", "remark": "\\",]${SPACES}",},]`);
  const result = await runCli(['hub', 'source', 'import', file, '--data-dir', dataDir, '--json']);
  expect(result.json()).toMatchObject({ imported: 1 });
});
