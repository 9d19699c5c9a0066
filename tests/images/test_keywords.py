import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from scipy import ndimage

from heliaster.errors import InputError
from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.images import bulk
from heliaster.flares.images.measure import measure_keywords
from heliaster.flares.images.physics import PixelScale, r_value, sharp_keywords
from heliaster.flares.images.potential import jsoc_potential, physical_potential
from heliaster.flares.images.simulated import write_vector_record
from heliaster.flares.inputs import read_sharp
from tests.images.conftest import warned

SCALE = PixelScale(degrees=0.03, arcsec=0.5, metres=1e5)
NOON = pd.Timestamp("2024-05-08 12:00")


@pytest.fixture
def record(tmp_path):
    write_vector_record(tmp_path / "fits", 7, NOON, (24, 48))
    return tmp_path / "fits"


def segment(folder, name):
    return next(folder.glob(f"*.{name}.fits"))


def test_a_uniformly_twisted_field_gives_the_values_of_pencil_and_paper():
    y, x = np.mgrid[:10, :20].astype(float)
    # Bx = -y and By = x, in gauss per pixel: the curl is 2e-5 G/m in all 200 pixels.
    fields = {"Bp": -y, "Bt": -x, "Br": np.where(x < 5, -100.0, 100.0)}
    masks = {"bitmap": np.full(x.shape, 34), "conf_disambig": np.full(x.shape, 90)}
    values = sharp_keywords(fields | masks, SCALE)
    amperes = 200 * 2e-9 / (4e-7 * np.pi) * 1e10
    assert values["USFLUX"] == pytest.approx(200 * 100 * 1e14)
    assert values["TOTUSJZ"] == pytest.approx(amperes)
    assert values["SAVNCPP"] == pytest.approx(amperes / 0.25)
    assert values["TOTUSJH"] == pytest.approx(200 * 100 * 2e-5)
    assert values["ABSNJZH"] == pytest.approx((150 - 50) * 100 * 2e-5)


def test_the_physical_potential_field_is_that_of_buried_charges():
    y, x = np.mgrid[-60:60, -80:80]
    offsets = np.array([[x - shift, y, np.full(x.shape, 5)] for shift in (-8, 8)])
    fields = 1e4 * offsets / np.linalg.norm(offsets, axis=1, keepdims=True) ** 3
    exact = fields[0] - fields[1]
    np.testing.assert_allclose(physical_potential(exact[2]), exact[:2], atol=0.2)


def test_the_transform_gives_jsocs_direct_sum():
    vertical = np.random.default_rng(0).normal(0, 500, (31, 44))
    offsets = np.arange(-10, 10)
    kernel = 0.001 / np.sqrt(offsets[:, None] ** 2 + offsets**2 + 1e-6)
    along_y, along_x = np.gradient(ndimage.correlate(vertical, kernel, mode="constant"))
    np.testing.assert_allclose(jsoc_potential(vertical), (-along_x, -along_y), atol=1e-9)


def test_r_needs_opposite_polarities_that_touch():
    field = np.zeros((200, 200))
    field[80:120, 60:100] = 800
    assert r_value(field + np.roll(field, 40, axis=1), SCALE) == 0
    assert r_value(field - np.roll(field, 60, axis=1), SCALE) == 0
    assert r_value(field - np.roll(field, 40, axis=1), SCALE) > 4


def test_a_region_without_trusted_pixels_has_no_flux_and_no_means():
    values = sharp_keywords(
        dict.fromkeys(["Br", "Bt", "Bp", "bitmap", "conf_disambig"], np.ones((5, 5))), SCALE
    )
    assert values["USFLUX"] == values["TOTPOT"] == 0
    assert np.isnan(values["MEANPOT"])


def test_the_output_is_a_sharp_table(record, heliaster, tmp_path):
    assert heliaster("flares", "keywords", record, "--out", tmp_path / "k.csv").code == 0
    records = read_sharp(tmp_path / "k.csv")
    assert records[["series", "harpnum", "simulated"]].to_numpy().tolist() == [["nrt", 7, True]]
    assert records["time"][0] == NOON - pd.Timedelta(seconds=37)
    assert (records[list(PAPER_KEYWORDS)] > 0).all(axis=None)


def test_headers_of_different_exports_share_one_table(record, heliaster, tmp_path):
    write_vector_record(record, 8, NOON, (24, 48))
    for harpnum, cards in {7: (0, 13664, "nan"), 8: ("0x00000000", "13665,13666", 12.5)}.items():
        for path in record.glob(f"*.{harpnum}.*"):
            with fits.open(path, "update") as parts:
                parts[1].header.update(zip(["QUALITY", "NOAA_ARS", "LAT_FWT"], cards, strict=True))
    assert heliaster("flares", "keywords", record, "--out", tmp_path / "k.parquet").code == 0
    assert read_sharp(tmp_path / "k.parquet")["noaa_ars"].tolist() == ["13664", "13665,13666"]


def test_absent_and_damaged_segments_cost_only_their_keywords(record, recwarn):
    whole = measure_keywords(record)
    segment(record, "magnetogram").unlink()
    segment(record, "Bt").write_bytes(segment(record, "Bt").read_bytes()[:6000])
    partial = measure_keywords(record)
    kept = partial[list(PAPER_KEYWORDS)].dropna(axis=1)
    pd.testing.assert_frame_equal(kept, whole[["USFLUX", "AREA_ACR"]])
    assert partial["missing_segments"][0] == "Bt magnetogram"
    assert "Bt.fits: the file is damaged" in warned(recwarn)
    assert "no TOTUSJH, TOTPOT" in warned(recwarn)


def test_a_segment_of_another_record_is_not_mixed_in(record, tmp_path, recwarn):
    write_vector_record(tmp_path / "other", 8, NOON, (24, 48))
    segment(tmp_path / "other", "magnetogram").replace(segment(record, "magnetogram"))
    assert np.isnan(measure_keywords(record)["R_VALUE"][0])
    assert "differs from that of the other segments" in warned(recwarn)


@pytest.mark.parametrize(
    ("card", "value", "cause"),
    [("CTYPE1", "HPLN-TAN", "equal-area"), ("RSUN_OBS", "nan", "equal-area"), ("HARPNUM", "", "HARPNUM")],
)
def test_other_projections_and_bare_headers_are_refused(record, recwarn, card, value, cause):
    fits.setval(segment(record, "Br"), card, value=value, ext=1)
    with pytest.raises(InputError, match="no readable SHARP segment"):
        measure_keywords(segment(record, "Br"))
    assert cause in warned(recwarn)


def test_a_missing_header_keyword_is_named(record, recwarn):
    fits.delval(segment(record, "Br"), "DSUN_OBS", ext=1)
    measure_keywords(record)
    assert "Br.fits: the FITS header lacks DSUN_OBS. Export the file again from JSOC" in warned(recwarn)


@pytest.fixture(scope="module")
def beside_jsoc(data):
    folder = data / "magnetograms" / "sharp_fits"
    headers = pd.read_csv(folder / "index.csv").drop_duplicates(["harp", "t"])
    headers["T_REC"] = pd.to_datetime(headers["t"], format="%Y%m%d_%H%M%S").dt.strftime(
        "%Y.%m.%d_%H:%M:%S_TAI"
    )
    keys = ["HARPNUM", "T_REC"]
    ours = measure_keywords(folder).set_index(keys)[list(PAPER_KEYWORDS)]
    return ours, headers.rename(columns={"harp": "HARPNUM"}).set_index(keys).loc[ours.index]


@pytest.mark.parametrize("keyword", PAPER_KEYWORDS)
def test_real_records_match_their_headers(beside_jsoc, keyword):
    ours, theirs = (table[keyword] for table in beside_jsoc)
    both = ours.notna() & theirs.notna()
    assert both.sum() == {"R_VALUE": 32, "AREA_ACR": 10}.get(keyword, 1)
    np.testing.assert_allclose(
        ours[both], theirs[both], rtol={"R_VALUE": 0.005, "AREA_ACR": 0.05}.get(keyword, 1e-5)
    )


def test_processes_give_the_rows_and_warnings_of_threads(record, monkeypatch, recwarn):
    write_vector_record(record, 8, NOON, (24, 48), seed=1)
    damaged = segment(record, "Bp")
    damaged.write_bytes(damaged.read_bytes()[:3000])
    monkeypatch.chdir(record)
    by_threads, said = measure_keywords("."), [str(caught.message) for caught in recwarn][:]
    recwarn.clear()
    monkeypatch.setattr(bulk, "_FEWEST_FILES_FOR_PROCESSES", 1)
    pd.testing.assert_frame_equal(measure_keywords("."), by_threads)
    assert [str(caught.message) for caught in recwarn] == said
    assert damaged.name in said[0]
