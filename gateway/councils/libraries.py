"""A person's councils and personas: their files, kept in step with their records."""

import asyncio

from core.council import learning, run_setup
from core.council.library import Contents, CouncilLibrary, D, DocumentFolder
from core.council.personas import Persona, folded
from core.council.selection import Candidates
from gateway.services import Services
from prompts import council as prompts


def library_of(services: Services, person_id: int) -> CouncilLibrary:
    return CouncilLibrary(prompts.FOLDER, services.home.person(person_id))


async def personas_of(services: Services, person_id: int) -> Contents[Persona]:
    """Reading them also forgets any whose file was deleted by hand."""
    found = await asyncio.to_thread(library_of(services, person_id).personas.read)
    await services.store.run(learning.keep_only, person_id, found.ids)
    return found


async def candidates(services: Services, person_id: int) -> Candidates:
    found = await personas_of(services, person_id)
    return await services.store.run(run_setup.pool_of, person_id, found.usable)


async def save(
    services: Services, person_id: int, folder: DocumentFolder[D], document: D, revision: str | None
) -> None:
    """A new one inherits no record from an earlier one of its id."""
    await _forget_if_absent(services, person_id, folder, document.id)
    await asyncio.to_thread(folder.save, document, revision)


async def delete(services: Services, person_id: int, folder: DocumentFolder[D], id: str) -> bool:
    """Returns whether a shipped one has come back in its place, and so keeps the record."""
    restored = await asyncio.to_thread(folder.delete, id)
    await _forget_if_absent(services, person_id, folder, id)
    return restored


async def _forget_if_absent(
    services: Services, person_id: int, folder: DocumentFolder[D], id: str
) -> None:
    if not await asyncio.to_thread(folder.has, id):
        await services.store.run(learning.forget, person_id, folder.record_kind, folded(id))
