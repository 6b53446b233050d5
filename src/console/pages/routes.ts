import type { Reply, Visit } from '../visit.js';
import { addPartner, newPartnerPage } from './add-partner.js';
import { collectionPage } from './collection.js';
import { explainPage } from './explain.js';
import { downloadObject, objectPage } from './object.js';
import { overviewPage } from './overview.js';
import { partnerPage, rotatePartner, setDisabled } from './partner.js';
import { partnersPage } from './partners.js';
import { pushesPage, settleFailure, statusPage } from './pushes.js';
import { approve, restoreValue, revocationsPage, withdrawValues } from './revocations.js';

export type Handler = (visit: Visit) => Promise<Reply>;

export const PAGES: Record<string, Handler> = {
  '/': overviewPage,
  '/collections/:collection': collectionPage,
  '/collections/:collection/objects/:object': objectPage,
  '/collections/:collection/objects/:object/download': downloadObject,
  '/explain': explainPage,
  '/partners': partnersPage,
  '/add-partner': newPartnerPage,
  '/partners/:account': partnerPage,
  '/pushes': pushesPage,
  '/pushes/:status': statusPage,
  '/revocations': revocationsPage,
};

export const ACTIONS: Record<string, Handler> = {
  '/add-partner': addPartner,
  '/partners/:account/rotate': rotatePartner,
  '/partners/:account/disable': (visit) => setDisabled(visit, true),
  '/partners/:account/enable': (visit) => setDisabled(visit, false),
  '/failures/:failure/retry': (visit) => settleFailure(visit, 'retried'),
  '/failures/:failure/drop': (visit) => settleFailure(visit, 'dropped'),
  '/revocations/approve': approve,
  '/revocations/withdraw': withdrawValues,
  '/revocations/restore': restoreValue,
};
