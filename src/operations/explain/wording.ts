// The sentences that the command and the page share.

import { defang } from '../../values/fang.js';
import type { Suppression } from '../../values/suppressions.js';
import type { Finding } from './explain.js';

export function describeOrigin({ origin, pushedBy, standalone }: Finding): string {
  if (origin === 'source') return `Polled from ${pushedBy}`;
  if (origin === 'push') return pushedBy ? `Pushed by ${pushedBy}` : 'Pushed by a partner';
  if (origin === 'view') return "Taken from the view's sources";
  return standalone ? 'The service, which holds it outside any report' : 'The service';
}

export function describeScore({ severityLevel, score, used }: Finding['scores'][number]): string {
  const parts = [
    severityLevel !== null && `severity level ${severityLevel}`,
    score !== null && `stated as "${score}"`,
    !used && 'not used by this collection',
  ];
  return parts.filter(Boolean).join(', ') || 'no score';
}

export function describeSuppression({ origin, entry, reason }: Suppression): string {
  const list = {
    withdrawn: 'Withdrawn',
    'never-publish': 'Never published',
    whitelist: 'Whitelisted',
    safelist: 'Safelisted',
    warninglist: 'On a warninglist',
  }[origin];
  return `${list} as ${defang(entry)}${reason ? `: ${reason}` : ''}`;
}
