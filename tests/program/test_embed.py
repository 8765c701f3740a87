import numpy as np
import pytest
from scipy import linalg, spatial

from embedding import as_text, embed, explained, with_clouds
from program import pinna


def ring(count, columns=3, noise=0.02, seed=1):
    """The points on the circle, and the same with noise."""
    random = np.random.default_rng(seed)
    angles = random.uniform(0, 2 * np.pi, count)
    clean = np.c_[np.cos(angles), np.sin(angles), np.zeros((count, columns - 2))]
    return clean, clean + random.normal(0, noise, clean.shape)


def refusal(text, *options, status=1):
    done = pinna("embed", "-", *options, input=text, status=status)
    assert done.stdout == ""
    return done.stderr


@pytest.mark.parametrize("count", [60, 700])
def test_coordinates_equal_a_dense_solve_of_the_definition(count):
    points, scale, alpha, time = ring(count, noise=0.1)[1], 0.2, 0.5, 3
    squared = spatial.distance.cdist(points, points, "sqeuclidean")
    near = squared <= np.sort(squared)[:, 12:13]
    kernel = np.exp(-squared / scale) * (near | near.T)
    kernel /= np.outer(kernel.sum(axis=1), kernel.sum(axis=1)) ** alpha
    values, vectors = linalg.eigh(kernel, np.diag(kernel.sum(axis=1)))
    expected = (np.sqrt(kernel.sum()) * vectors * np.abs(values) ** time)[:, -2:-7:-1]
    expected *= [np.sign(column[np.abs(column) >= 0.499 * np.abs(column).max()][0]) for column in expected.T]
    found = embed(points, "--scale", scale, "--alpha", alpha, "--time", time, "--neighbours", 12, "--dimensions", 5)
    assert np.abs(found - expected).max() < 1e-4


def test_defaults_find_a_ring_despite_outliers_in_any_unit_and_at_any_offset():
    clean, points = ring(600)
    points[:3] = [[0, 0, 30], [0, 50, 0], [-1e6, 0, 0]]
    found = embed(points, "--dimensions", 0)
    assert found.shape == (600, 2) and explained(clean[3:, :2], found[3:]).min() > 0.99
    for other in (points * 2.0**-100, points * 2.0**100, points + 1e9):
        assert np.abs(embed(other, "--dimensions", 0) - found).max() < 1e-2


def test_new_points_land_where_the_map_would_put_them(tmp_path):
    (clean, points), (new_clean, new) = ring(500), ring(100, seed=2)
    path = tmp_path / "new.csv"
    path.write_text(as_text(np.r_[new, points[:5], [[9, 9, 9]]]))
    found, extended = embed(points, "--dimensions", 2), embed(points, "--dimensions", 2, "--extend", path)
    assert np.array_equal(extended[100:105], found[:5])
    assert explained(np.r_[clean, new_clean][:, :2], np.r_[found, extended[:100]]).min() > 0.99
    assert "1 of the points lie far" in pinna("embed", "-", "--extend", path, input=as_text(points)).stderr
    filtered = embed(points, "--filter", "graph", "--extend", path)
    assert np.std(filtered[:100, 2]) < np.std(new[:, 2]) / 3


@pytest.mark.parametrize("name", ["nonlocal", "diffusion", "graph"])
def test_each_filter_removes_most_of_the_noise(name):
    clean, points = ring(800, columns=30, noise=0.04)
    assert np.std(embed(points + 100, "--filter", name) - 100 - clean) < 0.04 / 2.5


@pytest.mark.parametrize("metric", ["mahalanobis", "pseudo-inverse"])
def test_the_mahalanobis_metrics_undo_a_warp_also_for_new_points(metric, tmp_path):
    random = np.random.default_rng(1)
    states = random.uniform(0, 1, (400, 1, 2)) * [1, 0.8] + random.normal(0, 0.01, (400, 21, 2))
    clouds = states + np.stack([states[..., 1] ** 3, -states[..., 0] ** 3], axis=-1)
    (tmp_path / "new.csv").write_text(as_text(with_clouds(clouds[:, :1])))
    options = ["--cloud", 1, "--metric", metric, "--dimensions", 2]
    found = embed(with_clouds(clouds[:, 1:]), *options)
    extended = embed(with_clouds(clouds[:, 1:]), *options, "--extend", tmp_path / "new.csv")
    assert explained(np.r_[np.concatenate(states[:, 1:]), states[:, 0]], np.r_[found, extended]).min() > 0.95
    assert explained(states[:, 0], embed(clouds[:, 0], "--dimensions", 2)).min() < 0.9


def test_local_pca_drops_the_noise_outside_each_clouds_directions():
    clean, points = ring(600, columns=200, noise=0.03)
    rows = np.c_[np.floor(np.arctan2(clean[:, 1], clean[:, 0]) / (np.pi / 3)), points]
    done = pinna("embed", "-", "--cloud", 1, "--metric", "local-pca", input=as_text(rows))
    assert "6 clouds, of rank 1" in done.stderr
    found = embed(rows, "--cloud", 1, "--metric", "local-pca", "--dimensions", 2, "--neighbours", 60)
    assert explained(clean[:, :2], found).min() > 0.97


ROWS = [[f"{value:.4f}" for value in point] for point in ring(40)[1]]


def table(separator=",", end="\n", head="", row=lambda index, cells: cells):
    return head + "".join(separator.join(row(index, cells)) + end for index, cells in enumerate(ROWS))


@pytest.mark.parametrize(
    "text, options, headed",
    [
        (table(";").replace(".", ","), [], False),
        (table(" "), [], False),
        (table("\t", "\r\n\r\n", "\ufeffRun of Monday\r\n\r\nx\tY\tz (°)\r\n"), [], True),
        (table(end=",,\n", head="Points,,,,\nx,y,z,,\n"), [], True),
        (table(head=",0,1,2\n", row=lambda index, cells: [str(index), *cells]), [], True),
        (table(head="x,y,z,id\nm,m,m,\n", row=lambda index, cells: [*cells, str(index)]), ["--ignore", "id"], True),
        (table(head="Unnamed: 0.1,Unnamed: 0,x,y,z\n", row=lambda i, cells: [str(7 * i), "3", *cells]), [], True),
        (table(head='"","X","x","y","z"\n', row=lambda index, cells: ['"r"', str(index + 1), *cells]), [], True),
        (table(" ", head='"x" "y 2" "z"\n', row=lambda index, cells: [f'"{99 - index}"', *cells]), [], True),
        (table(" ", head="x y z\n", row=lambda index, cells: [f"p{index}", *cells]), [], True),
        (table("\t", head="x\ty\tz\n", row=lambda index, cells: [str(index + 1), *cells]), [], True),
        (table(" ", head='"x" "y" "z"\n', row=lambda index, cells: ['"1"', *cells]).replace(".", ","), [], True),
        (table(head="400,410,420\n"), ["--header"], True),
        (table(head="# made by run 7, 2027\n"), [], False),
        (table(head="x,y,z,Name\n", row=lambda index, cells: [*cells, f"p{index}"]), ["--ignore", "name"], True),
        (table(head="Cloud,x,y,z\n", row=lambda index, cells: ["a", *cells]), ["--metric", "Euclidean"], True),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(text, options, headed):
    clean = pinna("embed", "-", "--dimensions", 2, input=table()).stdout
    assert pinna("embed", "-", "--dimensions", 2, *options, input=text).stdout == "psi1,psi2\n" * headed + clean


@pytest.mark.parametrize(
    "text, options, words",
    [
        ("", [], "no rows of numbers"),
        ("x,y\n", [], "no rows of numbers"),
        ("1,2\n3,4\n", [], "at least 3 points, not 2"),
        ("1,2\n" * 9, [], "all the points are the same"),
        ("1,2\n3\n", [], "line 2: column 2 is empty"),
        ("1,2\n3,4,5\n", [], "line 2: the row has 3 cells"),
        ("x,y\n1,2,3\n4,5,6\n7,8,0\n", [], "line 3: the row has 3 cells, and the header 2"),
        ("nan,nan\n" + table(), [], "line 1: column 1 holds 'nan'"),
        ("#DIV/0!,1,2\n" + table(), [], "line 1: column 1 holds '#DIV/0!'"),
        ("cloud,x\na,1\nTotal,1\n", [], "a row of totals"),
        ("1,2\n3,1e999\n", [], "line 2: column 2 holds '1e999'"),
        ("1,2\n3,1e200\n", [], "past the limit"),
        ("a,1\nb,2\n", [], "needs --ignore or --cloud"),
        ('1.5,2\n3,"1,234"\n', [], "'1,234' is ambiguous"),
        (table(), ["--cloud", "group"], "no column 'group'"),
        (table(), ["--metric", "local-pca"], "needs a column"),
        (table(), ["--cloud", 1], "every point is alone"),
        ("cloud,x\na,1\n,2\n", [], "line 3: the point has no cloud"),
        ("cloud,x\na,1\na,2\nb,4\n", ["--metric", "pseudo-inverse"], "that of point 3 has 1"),
        (as_text(np.r_[ring(50)[1], ring(40)[1] + 9]), [], "2 groups with no edge between them (50 starting with"),
        (table(), ["--scale", 1e-9], "40 groups"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_refused_with_its_cause(text, options, words):
    assert words in refusal(text, *options)


def test_a_column_that_counts_the_rows(tmp_path):
    (tmp_path / "new.csv").write_text("index,x,y,z\n77," + ",".join(ROWS[0]))
    counted = table(row=lambda index, cells: [str(index), *cells])
    done = pinna("embed", "-", "--extend", tmp_path / "new.csv", input="index,x,y,z\n" + counted)
    assert done.stdout.split()[1] == pinna("embed", "-", input=table()).stdout.split()[0] and "'index'" in done.stderr
    assert "give --ignore 1" in pinna("embed", "-", input="time,x,y,z\n" + counted).stderr


@pytest.mark.parametrize("options", [[], ["--filter", "nonlocal"], ["--filter", "graph"]])
def test_equal_rows_count_once(options):
    points = np.unique(ring(1000, 2)[1].round(1) + 0, axis=0)
    rows = np.r_[np.arange(len(points)), np.random.default_rng(1).integers(0, len(points), 5000)]
    found = embed(points[rows], *options)
    assert np.array_equal(found, found[rows])
    assert np.abs(found - embed(points, *options)[rows]).max() < 0.05  # rounding breaks the grid's ties differently


def test_coordinates_past_the_spectrums_zero_are_zero():
    points = np.random.default_rng(0).normal(size=(100, 5))
    bare, once = (embed(points, "--dimensions", 95, "--time", time) for time in (0, 1))
    real = once.any(axis=0)
    assert 20 < real.sum() < 95 and (np.diff(np.std(once, 0)[real] / np.std(bare, 0)[real]) < 1e-6).all()
    assert f"after the first {real.sum()} are" in pinna("embed", "-", "--dimensions", 95, input=as_text(points)).stderr


def test_names_that_look_alike_are_one_cloud():
    names = ["caf\u00e9 1", "cafe\u0301 1", "caf\u00e9\u00a01", "b"]
    text = table(head="cloud,x,y,z\n", row=lambda index, cells: [names[index % 4], *cells])
    assert "at least 3 clouds, not 2" in refusal(text)


def test_new_points_must_have_the_same_columns(tmp_path):
    path = tmp_path / "new.csv"
    for text, words in [("1,2\n", "2 coordinates, and the others 3"), ("y,x,z\n1,2,3\n", "'y' where the others have")]:
        path.write_text(text)
        assert words in refusal(table(head="x,y,z\n"), "--extend", path)
    assert "only --filter graph" in refusal(table(), "--extend", path, "--filter", "nonlocal", status=2)
    assert "it must be euclidean" in refusal(table(), "--metric", "cosine", status=2)


def test_a_filtered_tables_header_is_safe_in_a_spreadsheet():
    done = pinna("embed", "-", "--filter", "graph", input=table(head='=A1,"b,c",z\n'))
    assert done.stdout.startswith('"\'=A1","b,c","z"\n')


@pytest.mark.parametrize("options", [["--dimensions", 1], ["--filter", "nonlocal"], ["--extend", "points.csv"]])
def test_a_report_changes_no_result_and_replaces_no_table(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "points.csv").write_text(table() * 2)
    command = ["embed", "points.csv", *options]
    assert pinna(*command, "--report", "map.html").stdout == pinna(*command).stdout
    assert (tmp_path / "map.html").read_text().count("<title>row 40<") >= 1
    assert "not a pinna report" in pinna(*command, "--report", "points.csv", status=1).stderr
