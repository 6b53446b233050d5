import type { Logger } from 'pino';
import type { Access } from '../access/access.js';
import type { Clock } from '../clock/clock.js';
import type { Settings } from '../config/table.js';
import type { Intake } from '../intake/requests.js';
import type { Store } from '../store/store.js';
import type { Link } from './link.js';

export interface AppParts {
  settings: Settings;
  store: Store;
  access: Access;
  intake: Intake;
  link: Pick<Link, 'url' | 'builtIn'>;
  clock: Clock;
  logger: Logger;
}
