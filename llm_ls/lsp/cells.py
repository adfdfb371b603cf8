"""The client's Jupyter notebooks: which documents are their cells, and in what order."""

from lsprotocol import types

from llm_ls.lsp.documents import Documents

SYNC = types.NotebookDocumentSyncOptions([types.NotebookDocumentFilterWithNotebook("*")])


class Cells:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._orders: dict[str, list[str]] = {}

    def did_open(self, params: types.DidOpenNotebookDocumentParams) -> None:
        uri = params.notebook_document.uri
        self._orders[uri] = [cell.document for cell in params.notebook_document.cells]
        for item in params.cell_text_documents:
            self._documents.open(item, uri)
        self._link(uri)

    def did_change(self, params: types.DidChangeNotebookDocumentParams) -> None:
        uri, cells = params.notebook_document.uri, params.change.cells
        if not cells or uri not in self._orders:
            return
        if structure := cells.structure:
            start, new = structure.array.start, [cell.document for cell in structure.array.cells or ()]
            self._orders[uri][start : start + structure.array.delete_count] = new
            for name in structure.did_close or ():
                self._documents.close(name.uri)
            for item in structure.did_open or ():
                self._documents.open(item, uri)
            self._link(uri)
        for content in cells.text_content or ():
            self._documents.change(content.document, content.changes)

    def did_close(self, params: types.DidCloseNotebookDocumentParams) -> None:
        for uri in self._orders.pop(params.notebook_document.uri, ()):
            self._documents.close(uri)

    def _link(self, uri: str) -> None:
        cells = list(filter(None, map(self._documents.get, self._orders[uri])))
        for cell in cells:
            cell.cells = cells
