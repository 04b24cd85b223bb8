"""The table of published graphs that have no text, with the files that each is made from."""

from dataclasses import replace

from kgzl.data.datasets.download import PinnedFile
from kgzl.data.datasets.published import CONVE, pin
from kgzl.data.datasets.structural import ONLY_TRAIN, Graph

_CODEX = "tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440"
_GRAIL = "kkteru/grail/2a3dffa719518e7e6250e355a2fb37cd932de91e"
_INGRAM = "bdi-lab/InGram/f2554dd0c684bad71d3e01d534f2f7814cf28644"
_RED_GNN = "LARS-research/RED-GNN/c9badffdfe6b46dd94849ea843734a5b3d830c57"

# The blob ids of msg.txt, valid.txt and test.txt.
_INGRAM_FILES = {
    "nl-0": (
        "28f97dbcab71ea2cd67c4034a6caa84f17b7e2df",
        "ed82eec0b3b010eb89801af20aeeb87483ddc0ed",
        "54c08037faf32715f682c7d117765cdb9abbd581",
    ),
    "nl-25": (
        "fb724ebff868e2c63539cfa4d11fd9192e31e589",
        "98c38c35b4a98d3a25ade2b806a49f57ff81289a",
        "178716586edd0eae35b6f4b63acbae5926738317",
    ),
    "nl-50": (
        "2f208166ef2566ae0384ea1dd8c06a31964c8e30",
        "5f7ca1147310a144d813284cacd61b8e09a6de3f",
        "35dce55e9f2f503cc09799c74c177b892ecef72b",
    ),
    "nl-75": (
        "c7b188412e2fac3f3e4fc3b4a1ea72985124dc0b",
        "39b96b8e930daa9c4149f36c15a6ec99d917294f",
        "e4417daa0f3e1bedfebb94952629c83cfae292c0",
    ),
    "nl-100": (
        "1427df618995fd79087653bc25d7225c36f57af2",
        "4b3ffb8b82532612af5a14947d80f89353613206",
        "8533a9fd95ab6bcaf52b13804e1bc4a7d16986b3",
    ),
    "wk-25": (
        "341073a58cdb522635daee52657a08f5a967496c",
        "37bcaa88bc1a6a9049a1fcfb442156af0fbf126c",
        "f1b0c29bf201ff78646138d6983b1dd574a7c62b",
    ),
    "wk-50": (
        "a871335d5fdaaf6623aa53294d9cacb9329dfc82",
        "3be085bbe90a16a3fd6a36c49012b7d173e6c26d",
        "31659b28f887f180f421a19cebc52a309b0703de",
    ),
    "wk-75": (
        "88e34cc4e9442138fb87ca6fd7a0afe5ed037c14",
        "857aaafb510d661668069bba417c49f80d2ad47b",
        "bb74c82ddaa08ac0d576088c64380cba90ebb82f",
    ),
    "wk-100": (
        "919626e914c555284022c3f571df27b7e7b26357",
        "d0b2bd7668bc1bb828ca6ce1970708ba7d69ee34",
        "3bc1f734621cad7adabccfdcf643389e5361116e",
    ),
    "fb-25": (
        "ebe4d4ec80670efac4979807de71c803411f8f4b",
        "ba0887d98bda86ac5627d6492c0294366510c3f4",
        "8017ccff3a8749f324d80344ee134b3003eb14ae",
    ),
    "fb-50": (
        "5ca6e27f80360428b6b5287483cfdc9b717d00b2",
        "727544d296b2b08a1130845d62aa99eff6389554",
        "843adac1011f96ee05baeb7e0287f2cff20cc768",
    ),
    "fb-75": (
        "b04715512b257181e3a0face2d730a30a5f95575",
        "6e55b3fcef774899c692cfe0b8501fff552d01be",
        "cfa5846f93139f781c9450e797feb68e4bab81f9",
    ),
    "fb-100": (
        "152a62dec37cfda4b1c520697f225d3c3d436531",
        "ef2b1a1546846b46e5f7f416ab90eae103de33c3",
        "8fbfe95274f17aab0922564ee682d7822ad2fbe0",
    ),
}
# The blob ids of train.txt, valid.txt and test.txt.
_GRAIL_FILES = {
    "fb-v1": (
        "0ef0b9eae390e4932a7a33c490209521419c1a0f",
        "4c56465129a66f2df777cac5b02569f2b1072a87",
        "1dcb0a161bcd29c034a54e47a373dc06bd9f6ebe",
    ),
    "fb-v2": (
        "02ddd48f67d7cfb6708a79569b261fadd75d8a5e",
        "dca392db5a12357778ac4fb57a24d0cc05302c68",
        "002024bbf2d3acf72d431c85b8fb64f1d18dd61c",
    ),
    "fb-v3": (
        "3c0914a78e25bf79ed6ccc3ba2274be6cbd726a6",
        "2b4fbe21095b0fb067e445ee34abba57cdca3e3a",
        "c1fbaeaf73ef0eece142d427eaace41a597b0e2a",
    ),
    "fb-v4": (
        "0aaccae92399618e308ff2a91ba224d6e5989118",
        "825a3be35629bd22629b1bbad5a1c82f95b2da7b",
        "a8fbd692d46970e02ebe71f1175b19e31258944f",
    ),
    "wn-v1": (
        "f20c78f764ea562eb05bd47e30a3849a5f4a9dc9",
        "f05b5e43e5e7f588a4e3ce781725526f44f24bda",
        "007c5054e86b9e64abce0a14d6890e95149d5dc1",
    ),
    "wn-v2": (
        "c40e2caa0129ad47e821144d0f1cc5520c41fc8b",
        "57f5a0a510af33aaaf9bd3826cb907b3128e8e23",
        "08805d628441ef67b1bd8bf990b9b96074f339f6",
    ),
    "wn-v3": (
        "5de9d3b9eeaf076f4d530a0afafde1438c1da094",
        "d57cc39e18d12be8bf79a5f743dafb92fb06a5b2",
        "760332602f029872a4c8b0d6340e1b0570bc9819",
    ),
    "wn-v4": (
        "cccedb49d59fd46d58f545a17f20b429078b1f2e",
        "430498d9088c944fe8d087e2957bde95683bbd78",
        "39800ea4739fb7fde4766638e7affe92cd16202b",
    ),
    "nell-v1": (
        "cfed133ed8144e5e91e03237c1017a196afad2c5",
        "34a637c9af9ec1fe54e94cb67060446b0da8f7fe",
        "6c434f282d922a08231013c496e622f8e55cbe23",
    ),
    "nell-v2": (
        "ff5cc3fbde431cb5a16ed81ba1c31fac39dc171a",
        "e08b6ed3ee904316e556dd8a4f3785fb9e417bc9",
        "7422e89ce5f755da4253f52957602420a851c303",
    ),
    "nell-v3": (
        "8093c34bd999d266013ae783993037227e731117",
        "f3ef130a432b440d33c15c6db03641afb8ed3b1c",
        "7675f6fe73f887d24a6cabef6bf8092d736505d7",
    ),
    "nell-v4": (
        "a6f36afe8ed42845c358bf3cfd20374d487eb8ab",
        "18c174870ddaaf4f738b291f2afc18bd89c9a2aa",
        "ea74f35968c4c9e66dbe69f65b3e39c0a0e1b96d",
    ),
}
_GRAIL_SOURCES = {"fb": "fb237", "wn": "WN18RR", "nell": "nell"}

_CODEX_RELATIONS = PinnedFile(
    f"{_CODEX}/data/relations/en/relations.json", "d305a54cfb79916d15615dfa95af9506970a4ad0"
)
_CODEX_S = Graph(
    pin(
        f"{_CODEX}/data/triples/codex-s",
        {
            "train.txt": "56aa40d8fb0229a150372cb40096e2f1b5601cef",
            "valid.txt": "d5acbd01f35758bda56d1713cc6ed18c358ce746",
            "test.txt": "e3ac6c3c5e56010b1d6d1bc8c3aad742ac453639",
        },
    ),
    relation_names=_CODEX_RELATIONS,
)


def _ingram(name: str, blob_ids: tuple[str, ...]) -> Graph:
    """Returns the inference graph as `train`, with the valid and test facts that belong to it."""
    files = dict(zip(("msg.txt", "valid.txt", "test.txt"), blob_ids, strict=True))
    return Graph(pin(f"{_INGRAM}/data/{name.upper()}", files))


def _grail(name: str, blob_ids: tuple[str, ...]) -> Graph:
    source, version = name.split("-")
    files = dict(zip(("train.txt", "valid.txt", "test.txt"), blob_ids, strict=True))
    return Graph(pin(f"{_GRAIL}/data/{_GRAIL_SOURCES[source]}_{version}_ind", files))


GRAPHS = {
    "codex-s": _CODEX_S,
    "codex-s-labelled": replace(
        _CODEX_S,
        false_files=pin(
            f"{_CODEX}/data/triples/codex-s",
            {
                "valid_negatives.txt": "b173d07fab965a537c022ff1ad35e26ea29a3eaa",
                "test_negatives.txt": "d7a9dd9631e2e131b21140ad081c4329d62c5ddc",
            },
        ),
    ),
    "codex-m": Graph(
        pin(
            f"{_CODEX}/data/triples/codex-m",
            {
                "train.txt": "3aed27810ca6fbdee5597e1142603b277fad3fd2",
                "valid.txt": "b5648a7daadf276f2da3552c0a91265e26091753",
                "test.txt": "cf9416e164aef8aa55eb3f645a9d9d5d32093ad5",
            },
        ),
        relation_names=_CODEX_RELATIONS,
    ),
    "wd50k": Graph(
        pin(
            "migalkin/StarE/f40a5ee082d61851477e9870c21e991c7d91deb3/data/clean/wd50k/triples",
            {
                "train.txt": "15ac066b2193b70cbe8f8201b1f952dc90acde56",
                "valid.txt": "0dfcabc4b2ee5ee298fe20cd9f8e206e777bc949",
                "test.txt": "5b9cdc34e92c4552a079e9afba1948e78f657ef8",
            },
        ),
        separator=",",
    ),
    "dbpedia-en": Graph(
        pin(
            "stasl0217/KEnS/36de8a5fb64bf6d239dc7c878f33ef9dff5c4644/data/kg",
            {
                "en-train.tsv": "3a5a1a5dbc4469aa13ab4beead7116c98aee3da7",
                "en-val.tsv": "2bc86c37301d783dac18d2c6f92d0ed29e699335",
                "en-test.tsv": "f23a22b72ff609fec8f0180119cdf47b251d5f11",
            },
        ),
        splits=ONLY_TRAIN,
    ),
    "conceptnet": Graph(
        pin(
            "BinWang28/InductivE/28ac8f2799ee01b6fa8f8648e2e68cf09f929eb7/dataset_only/CN-100K",
            {
                "train.txt": "14bedd73eb73397a46b1211289361d6d82a808a8",
                "valid.txt": "28227acff16921c5ba6454dd3a23ab8d1dc77566",
                "test.txt": "712d70c0af8a15fd8b98c7942b5ce00675705e72",
            },
        ),
        order=(1, 0, 2),
    ),
    "products": Graph(
        pin(
            "amzn/ss-aga-kgc/2f67eaaff3745603ed42ad1a84d7f14b426bd7e9/EPKG_DATA/kg",
            {"uk.tsv": "cb817f04de0360cca2bc536172c106d3d76a0a26"},
        ),
        splits=ONLY_TRAIN,
    ),
    "hetionet-part": Graph(
        pin(
            "HarryShomer/Better-Inductive-KGC/1c8681d88a784add11a6f85cf12fb0bb8981887f"
            "/new_data/hetionet_E",
            {
                "train_graph.txt": "1c3bb5651313a7057f283665b5b75875ab9ff960",
                "valid_samples.txt": "b93cad2c89e3a2383efcce78e03e34d7d7a2818d",
            },
        ),
        splits=ONLY_TRAIN,
        separator=" ",
    ),
    "icews14": Graph(
        pin(
            f"{_RED_GNN}/Temporal/interpolation/data/ICEWS14_TeMP",
            {
                "train.txt": "7575960c4332882e2d5e2371ebeb0dbbe94678a2",
                "valid.txt": "5ba4df9997fb28df5414ff349e449e1e68b72e3a",
                "test.txt": "40dcf0e45572e897ff11548c8b9ceb40c1200f71",
            },
        ),
        splits=ONLY_TRAIN,
    ),
    "yago-classes": Graph(
        pin(
            "JunhengH/joie-kdd19/6ce57ae30fae67bf6e2f48e7e6db35dbab3e0201/data/yago",
            {"yago_ontonet.txt": "feaba2146f8025620e3b8538d3ca751db514377a"},
        ),
        splits=ONLY_TRAIN,
    ),
    "kinship": Graph(pin(CONVE, {"kinship.tar.gz": "b39b7c999e8d426747b2acd3c6a1f9249e60b228"})),
    "umls": Graph(pin(CONVE, {"umls.tar.gz": "b852b2c316e213c77dc7e35ab6d9f1faa236488d"})),
    "nell23k": Graph(
        pin(
            "TachiChan/HoGRN/7c85e84302a5e2bdf571bf12d738abae258e0e08/data/NELL23K",
            {
                "train.txt": "f870f63fb890bd9fc4411b3275321421ac40c004",
                "valid.txt": "668bbd26e64ce677d91d97d84c1db723299cb566",
                "test.txt": "8e7d2f2559913a6b751f1050173d74b53f1c5d4f",
            },
        ),
        order=(0, 2, 1),
    ),
    "family": Graph(
        pin(
            f"{_RED_GNN}/Static/transductive/data/family",
            {
                "facts.txt": "f24b91ab713dcd96b4b5f98cb2c612a136a788c2",
                "train.txt": "d2627fa31a9a46a429a49845cd2a3a0930f7eb3b",
                "valid.txt": "11658d240f29e1f8f0b006dad1d96847d40fded5",
                "test.txt": "2ad679b0154e18e776431cb6e743d95f87631f77",
            },
        ),
        splits=("train", "train", "valid", "test"),
    ),
    **{f"ingram-{name}": _ingram(name, ids) for name, ids in _INGRAM_FILES.items()},
    **{f"grail-{name}": _grail(name, ids) for name, ids in _GRAIL_FILES.items()},
}
