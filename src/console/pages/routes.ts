import type { ConsoleRole } from '../../access/clearance.js';
import type { Handler, Route } from '../visit.js';
import { addPartner, newPartnerPage } from './accounts/add-partner.js';
import { issueSecret, issueToken } from './accounts/credentials.js';
import { ownAccountPage, ownPlace } from './accounts/own-account.js';
import { changePartner, partnerPage, partnerPlace, removePartner, setDisabled } from './accounts/partner.js';
import { partnersPage } from './accounts/partners.js';
import { collectionPage } from './objects/collection.js';
import { downloadObject, objectPage } from './objects/object.js';
import { downloadResults } from './objects/results.js';
import { activityPage } from './oversight/activity.js';
import { contributionsPage, downloadContributions } from './oversight/contributions.js';
import { overviewPage } from './oversight/overview.js';
import { pushesPage, settleFailure, statusPage } from './oversight/pushes.js';
import { editReportPage, fileReport, newReportPage, removeReportForm, saveReport } from './reports/report.js';
import { resultPage } from './result.js';
import {
  collectionCount,
  collectionSettingsPage,
  collectionsPage,
  createCollection,
  newCollectionPage,
  saveCollectionSettings,
} from './setup/collections.js';
import {
  approveSourceForm,
  createSource,
  newSourcePage,
  pollSourceForm,
  removeSourceForm,
  saveSourceForm,
  sourcePage,
  sourcesPage,
} from './setup/sources.js';
import { removeViewForm, saveViewForm, viewCount, viewPage } from './setup/views.js';
import {
  exceptValue,
  guardAgain,
  loadWarninglist,
  removeWarninglist,
  warninglistsPage,
} from './setup/warninglists.js';
import { explainPage } from './values/explain.js';
import { downloadLookUp, lookUpPage, sendLookUp } from './values/lookup.js';
import { decide, reviewItemPage, reviewPage } from './values/review.js';
import {
  approveHeldRevocation,
  restoreValue,
  revocationsPage,
  withdrawValues,
} from './values/revocations.js';
import { sendFeedback, valuePage } from './values/value.js';

const forRole =
  (role: ConsoleRole) =>
  (handle: Handler, more: Omit<Route, 'role' | 'handle'> = {}): Route => ({ role, handle, ...more });
const [member, reviewer, operator] = [forRole('member'), forRole('reviewer'), forRole('operator')];

export const PAGES: Record<string, Route> = {
  '/': member(overviewPage),
  '/lookup': member(lookUpPage),
  '/lookup/download': member(downloadLookUp),
  '/value': member(valuePage),
  '/download': member(downloadResults),
  '/collections/:collection': member(collectionPage),
  '/collections/:collection/objects/:object': member(objectPage),
  '/collections/:collection/objects/:object/download': member(downloadObject),
  '/collections/:collection/objects/:object/edit': member((visit) => editReportPage(visit)),
  '/add-report': member((visit) => newReportPage(visit)),
  '/account': member((visit) => ownAccountPage(visit)),
  '/pushes/:status': member(statusPage),
  '/result/:result': member((visit) => resultPage(visit, ACTIONS)),

  '/review': reviewer(reviewPage),
  '/review/:item': reviewer(reviewItemPage),
  '/revocations': reviewer(revocationsPage),

  '/explain': operator(explainPage),
  '/partners': operator(partnersPage),
  '/add-partner': operator(newPartnerPage),
  '/partners/:account': operator(partnerPage),
  '/pushes': operator(pushesPage),
  '/collections': operator(collectionsPage),
  '/add-collection': operator(newCollectionPage),
  '/collections/:collection/settings': operator(collectionSettingsPage),
  '/collections/:collection/settings/count': operator(collectionCount),
  '/add-view': operator(viewPage),
  '/add-view/count': operator(viewCount),
  '/views/:view': operator(viewPage),
  '/views/:view/count': operator(viewCount),
  '/sources': operator(sourcesPage),
  '/add-source': operator(newSourcePage),
  '/sources/:source': operator(sourcePage),
  '/warninglists': operator(warninglistsPage),
  '/activity': operator(activityPage),
  '/contributions': operator(contributionsPage),
  '/contributions/download': operator(downloadContributions),
};

export const ACTIONS: Record<string, Route> = {
  '/lookup': member(sendLookUp, { isLarge: true, isHarmless: true }),
  '/add-report': member(fileReport, { form: newReportPage, isLarge: true }),
  '/collections/:collection/objects/:object/edit': member(saveReport, {
    form: editReportPage,
    isLarge: true,
  }),
  '/collections/:collection/objects/:object/remove': member(removeReportForm),
  '/value/feedback': member(sendFeedback, { form: valuePage }),
  '/account/rotate': member((visit) => issueSecret(visit, ownPlace(visit)), {
    form: (visit) => ownAccountPage(visit),
  }),
  '/account/token': member((visit) => issueToken(visit, ownPlace(visit))),

  '/review/decide': reviewer(decide, { form: reviewPage }),
  '/revocations/withdraw': reviewer(withdrawValues, { form: revocationsPage }),
  '/revocations/restore': reviewer(restoreValue),

  '/revocations/approve': operator(approveHeldRevocation, { form: revocationsPage }),
  '/add-partner': operator(addPartner, { form: newPartnerPage }),
  '/partners/:account': operator(changePartner, { form: partnerPage }),
  '/partners/:account/rotate': operator((visit) => issueSecret(visit, partnerPlace(visit)), {
    form: partnerPage,
  }),
  '/partners/:account/token': operator((visit) => issueToken(visit, partnerPlace(visit))),
  '/partners/:account/disable': operator((visit) => setDisabled(visit, true)),
  '/partners/:account/enable': operator((visit) => setDisabled(visit, false)),
  '/partners/:account/remove': operator(removePartner),
  '/failures/:failure/retry': operator((visit) => settleFailure(visit, 'retried')),
  '/failures/:failure/drop': operator((visit) => settleFailure(visit, 'dropped')),
  '/add-collection': operator(createCollection, { form: newCollectionPage }),
  '/collections/:collection/settings': operator(saveCollectionSettings, { form: collectionSettingsPage }),
  '/add-view': operator(saveViewForm, { form: viewPage }),
  '/views/:view': operator(saveViewForm, { form: viewPage }),
  '/views/:view/remove': operator(removeViewForm),
  '/warninglists': operator(loadWarninglist, { form: warninglistsPage, isLarge: true }),
  '/add-source': operator(createSource, { form: newSourcePage }),
  '/sources/:source': operator(saveSourceForm, { form: sourcePage }),
  '/sources/:source/poll': operator(pollSourceForm, { form: sourcePage }),
  '/sources/:source/approve': operator(approveSourceForm, { form: sourcePage }),
  '/sources/:source/remove': operator(removeSourceForm),
  '/warninglists/remove': operator(removeWarninglist),
  '/guards/except': operator(exceptValue, { form: warninglistsPage }),
  '/guards/restore': operator(guardAgain),
};
