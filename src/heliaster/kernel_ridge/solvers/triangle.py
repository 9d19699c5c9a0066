"""Symmetric matrices that store only their lower triangle, and are factored and inverted in place.

Large products go through SciPy's BLAS, which can accumulate in place. NumPy's BLAS would also start a second pool
of threads on the same cores. BLAS sees a C-ordered array as its transpose, hence each `.T`.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import strtri

from heliaster.kernel_ridge.blocks import Array, map_blocks, slices

# The number of columns in a panel of a large matrix. A smaller matrix has panels half as wide.
PANEL_WIDTH = 512
# This many rows of a panel fit in a core's cache.
CACHED_ROWS = 128
# With up to this many vectors, a product takes longer to read the matrix than to do the arithmetic.
FEW_VECTORS = 4
# With fewer rows, a product is done before threads would have started.
THREADED_ROWS = 3000


def panel_columns(size: int) -> list[slice]:
    """Return the columns of each panel. Wide panels multiply faster, but waste work in their diagonal blocks."""
    return slices(size, PANEL_WIDTH if size > 16 * PANEL_WIDTH else PANEL_WIDTH // 2)


def add_product(total: Array, left: Array, right: Array, sign: int = 1) -> None:
    """Add sign * left @ right to the C-ordered `total` in place. The factors may be in C or Fortran order."""
    if total.size and left.size:
        a, flip_a = (right.T, False) if right.flags.c_contiguous else (right, True)
        b, flip_b = (left.T, False) if left.flags.c_contiguous else (left, True)
        gemm = get_blas_funcs("gemm", dtype=total.dtype)
        gemm(sign, a, b, 1, total.T, trans_a=flip_a, trans_b=flip_b, overwrite_c=True)


def _divide(rows: Array, lower: Array, *, side: int, transposed: bool) -> None:
    """Multiply `rows` in place by the inverse of `lower` or its transpose, from the right (0) or left (1)."""
    if rows.size:
        trsm = get_blas_funcs("trsm", dtype=rows.dtype)
        trsm(1, lower.T, rows.T, side=side, trans_a=transposed, overwrite_b=True)


def _tiled_product(vectors: Array, panel: tuple[slice, Array, Array]) -> Array:
    """Return one panel's share (n, k) of the product of a symmetric matrix and `vectors` (n, k).

    With few vectors the time goes in reading the matrix, so each tile is used twice while it is cached.
    """
    columns, block, below = panel
    share = np.zeros_like(vectors)
    share[columns] = block @ vectors[columns]
    own, own_share = vectors[columns], share[columns]
    lower, lower_share = vectors[columns.stop :], share[columns.stop :]
    for rows in slices(len(below), CACHED_ROWS):
        tile = below[rows]
        lower_share[rows] = tile @ own
        own_share += tile.T @ lower[rows]
    return share


class Panels:
    """The lower triangle of a square matrix, as C-ordered panels of columns from the diagonal block down.

    Any run of a panel's rows is contiguous, so BLAS works on it without a copy.
    """

    def __init__(self, panels: list[Array]) -> None:
        self.panels = panels
        self.size = len(panels[0])
        self.dtype = panels[0].dtype

    def diagonal(self) -> Array:
        """Return the matrix's diagonal, with one value for each stored column."""
        return np.concatenate([panel.diagonal() for panel in self.panels])

    def dense(self) -> Array:
        """Return the stored columns as one two-dimensional array, with zeros above the panels."""
        matrix = np.zeros((self.size, sum(panel.shape[1] for panel in self.panels)), self.dtype)
        for (columns, _, _), panel in zip(self.blocks(), self.panels, strict=True):
            matrix[columns.start :, columns] = panel
        return matrix

    def blocks(self) -> Iterator[tuple[slice, Array, Array]]:
        """Yield each panel's columns, its square block on the diagonal, and the rest below that."""
        for panel in self.panels:
            start, width = self.size - len(panel), panel.shape[1]
            yield slice(start, start + width), panel[:width], panel[width:]


class Symmetric(Panels):
    """A symmetric matrix. Its diagonal blocks are stored whole."""

    def dense(self) -> Array:
        """Return the whole matrix (n, n), with both of its triangles."""
        matrix = super().dense()
        for columns, _, below in self.blocks():
            matrix[columns, columns.stop :] = below.T
        return matrix

    def scaled_copy(self, scale: float, dtype: DTypeLike) -> "Symmetric":
        """Return a copy of the matrix times `scale`, in the precision `dtype`."""
        return Symmetric(
            [np.multiply(panel, scale, out=np.empty(panel.shape, dtype)) for panel in self.panels]
        )

    def take(self, indices: Array) -> "Symmetric":
        """Return the submatrix of these rows and columns, which must be in increasing order."""
        panels = []
        for panel in self.panels:
            start, width = self.size - len(panel), panel.shape[1]
            rows = indices[indices >= start] - start
            columns = rows[rows < width]
            if columns.size:
                panels.append(panel.take(rows, axis=0).take(columns, axis=1))
        return Symmetric(panels)

    def __matmul__(self, vectors: Array) -> Array:
        if vectors.shape[1] == 3:  # BLAS is quicker with four columns than with three.
            return (self @ np.pad(vectors, [(0, 0), (0, 1)]))[:, :3]
        vectors = np.ascontiguousarray(vectors, self.dtype)
        total = np.zeros_like(vectors)
        if vectors.shape[1] <= FEW_VECTORS:
            shares = map_blocks(
                partial(_tiled_product, vectors), list(self.blocks()), self.size > THREADED_ROWS
            )
            return sum(shares, total)
        for (columns, _, below), panel in zip(self.blocks(), self.panels, strict=True):
            add_product(total[columns.start :], panel, vectors[columns])
            add_product(total[columns], below.T, vectors[columns.stop :])
        return total

    def factor(self, shift: float = 0.0) -> "Cholesky":
        """Overwrite the matrix with the Cholesky factor of itself + shift I.

        Raises `LinAlgError` if that sum is not positive definite.
        """
        for place in range(len(self.panels)):
            self.eliminate(place, shift)
        return Cholesky(self.panels)

    def eliminate(self, place: int, shift: float) -> None:
        """Take one step of `factor`: factor the panel at `place`, and update the later panels.

        The later panels then hold the Schur complement, to whose diagonal `shift` has yet to be added.
        """
        panel = self.panels[place]
        block, below = np.split(panel, [panel.shape[1]])
        block.flat[:: len(block) + 1] += shift
        potrf = get_lapack_funcs("potrf", dtype=panel.dtype)
        _, failed = potrf(block.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError(
                "The kernel matrix plus the penalty is not positive definite, so it has no Cholesky factor. "
                "The caller turns to another solver, or skips this penalty."
            )
        pivots = block.diagonal()
        if panel.dtype == np.float32 and below.size and pivots.max() < 10 * pivots.min():
            # Multiplying by the inverse is three times as fast as solving, and is safe with such even pivots.
            strmm(1, strtri(block.T)[0], below.T, trans_a=True, overwrite_b=True)
        else:
            _divide(below, block, side=0, transposed=True)
        for later in self.panels[place + 1 :]:
            rows = below[-len(later) :]
            add_product(later, rows, rows[: later.shape[1]].T, -1)


class Cholesky(Panels):
    """The lower triangular Cholesky factor L of a matrix A = L L^T."""

    def solve(self, vectors: Array) -> Array:
        """Return inv(A) @ vectors (n, k)."""
        result = np.array(vectors, self.dtype, order="C")
        blocks = list(self.blocks())
        for columns, block, below in blocks:
            _divide(result[columns], block, side=1, transposed=False)
            add_product(result[columns.stop :], below, result[columns], -1)
        for columns, block, below in reversed(blocks):
            add_product(result[columns], below.T, result[columns.stop :], -1)
            _divide(result[columns], block, side=1, transposed=True)
        return result

    def invert(self) -> Symmetric:
        """Overwrite the factor with B = inv(A), from the last panel to the first.

        With Z = L21 inv(L11), B21 = -B22 Z and B11 = inv(L11 L11^T) - Z^T B21.
        """
        potri = get_lapack_funcs("potri", dtype=self.dtype)
        for place, (_, block, below) in reversed(list(enumerate(self.blocks()))):
            _divide(below, block, side=0, transposed=False)
            potri(block.T, overwrite_c=True)
            if below.size:
                product = Symmetric(self.panels[place + 1 :]) @ below
                add_product(block, below.T, product)
                np.negative(product, out=below)
            block[:] = np.tril(block) + np.tril(block, -1).T
        return Symmetric(self.panels)

    def inverse_diagonal(self) -> Array:
        """Return the diagonal of inv(A), with half of the arithmetic of `invert`. The factor is overwritten.

        The diagonal holds the squared length of each column of M = inv(L). M is built from the last panel to
        the first: M11 = inv(L11) and M21 = -M22 L21 M11.
        """
        trtri = get_lapack_funcs("trtri", dtype=self.dtype)
        trmm = get_blas_funcs("trmm", dtype=self.dtype)
        for place, (_, block, below) in reversed(list(enumerate(self.blocks()))):
            # `factor` has left zeros above the diagonal, so the block can be used as a full matrix.
            trtri(block.T, overwrite_c=True)
            if below.size:
                scaled = trmm(-1, block.T, below.T).T
                below[:] = 0
                for later in self.panels[place + 1 :]:
                    first = len(below) - len(later)
                    add_product(below[first:], later, scaled[first : first + later.shape[1]])
        return np.concatenate([np.einsum("ij,ij->j", panel, panel) for panel in self.panels])
