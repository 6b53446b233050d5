import { bridgeId } from '../../stix/identifier.js';
import { idOfSubject } from './version.js';

/** The id of the identity that authors what the bridge publishes in a collection. It can never change. */
export function identityIdOf({ id, kind }: { readonly id: string; readonly kind: string }): string {
  return kind === 'view' ? bridgeId('identity', id) : idOfSubject('identity', id, 'identity:', 1);
}
