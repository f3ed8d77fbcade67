// How an object shows that it is ours.
export const FIELD_MANAGER = 'lullplane';
export const OWNER_LABEL = 'lullplane.io/owner';
export const OWNER_ANNOTATION = 'lullplane.io/resource';
