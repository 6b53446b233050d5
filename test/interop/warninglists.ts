import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { pythonWith } from '../support/python.js';

/** The folder of MISP's own warninglists, from its maintainers' package on PyPI. */
export async function mispWarninglists() {
  const python = await pythonWith(fileURLToPath(new URL('warninglists-requirements.txt', import.meta.url)));
  const script = 'import pymispwarninglists as package; print(package.__path__[0])';
  return `${execFileSync(python, ['-c', script]).toString().trim()}/data/misp-warninglists/lists`;
}
