/** A merge patch by someone else: `kube.patch` would count as Lullplane's own write. */
export const patchAs = (world, fieldManager, path, body) =>
  world.kube.json({
    method: 'PATCH',
    path,
    query: { fieldManager },
    contentType: 'application/merge-patch+json',
    body,
  });
