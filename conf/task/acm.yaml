# @package _global_
# 4,019 papers in 3 fields, with their authors and subjects (Wang et al. 2021); 60 labels a class
defaults:
  - /kind: node
  - _self_

task:
  data:
    _target_: gnngrid.tasks.data.read_acm
    source:
      _target_: gnngrid.tasks.data.Source
      folders: [hetero/acm]
      url: https://github.com/liun-online/HeCo/raw/20e8ca2042838877b2c815279920218b6bbea1db/data/acm/{file}
      files:
        labels.npy: 019284b3e6a58fc8ebd432fb99aaaf183ad41dbf56b8ca7af0b56dca9dd844b5
        p_feat.npz: 9e1019dfceaaabb19ee5b5f09de3147ffbaa818b43c3fc3f92bdfaf4ed5f02f4
        pa.txt: e67385fc13c3b3b624d81de7eb6e4245d9aeafa063c5466c6fab0f151bcb84d6
        ps.txt: 3da7615ef5567c5f7f1ab9ec770c4b4b8b6a54790baa1cda3d4499329dfc22d5
        test_60.npy: 5181ccdeacc54b88ed53681ba9f2c789cc6d67a499f40a68ac6827a96932b976
        train_60.npy: 5b86f56415b84d1faa8c8f864cd37272589ec4ffff1b0ca347d4c39ee38dcc02
        val_60.npy: e234b6c1e19445ed6cc3694a273b943bbded8e847a9d0246f18d59f76fb8cd5d
