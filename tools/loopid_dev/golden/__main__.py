from loopid_dev.golden.store import make_vectors, refresh

vectors = make_vectors()
changed = ", ".join(refresh(vectors)) or "none"
print(f"{len(vectors)} vectors, {sum(map(len, vectors.values()))} bytes. Changed: {changed}")
