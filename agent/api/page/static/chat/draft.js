// The unsent message of each thread.

import { keep, kept } from "../kept.js";

export const savedDraft = (threadId) => kept(`draft.${threadId}`) ?? "";
export const setDraft = (threadId, text) => keep(`draft.${threadId}`, text);
